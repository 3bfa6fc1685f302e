"""Fetch an embedding model and convert it, once, to the files that the encoder runs.

`recalld up` calls this on every start, so the libraries are imported only when there is work to do.
"""

import fcntl
import hashlib
import shutil
from pathlib import Path

from recalld_core.settings import StartError
from recalld_core.text import slugify

GRAPH = "encoder.onnx"
WORDS = "words.f16"
SKETCHES = "sketches.npy"
TOKENIZER = "tokenizer"
SHAPE = "shape.json"

# Raise it when the converted files change: models are then converted, and indexes rebuilt, again.
_FORMAT = 5
_WEIGHTS = "model.safetensors"
_REQUIRED = ("config.json", "tokenizer.json", _WEIGHTS)
_OPTIONAL = ("modules.json", "sentence_bert_config.json", "1_Pooling/config.json")


class ModelError(StartError):
    """A model cannot be used. The message says why, and what to do."""


def prepare_model(model: str, cache: Path) -> Path:
    """The folder of a converted model. Its name changes whenever the model's vectors may."""
    source = _local_folder(model)
    ready = cache / "models" / _folder_name(model, source)
    if _is_whole(ready):
        return ready
    try:
        ready.parent.mkdir(parents=True, exist_ok=True)
        with ready.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not _is_whole(ready):
                # It outlives a failure, so that the next start fetches only what is missing.
                download = ready.with_suffix(".download")
                _convert(model, source or _download(model, download), ready)
                shutil.rmtree(download, ignore_errors=True)
    except OSError as error:
        raise ModelError(f"The model cannot be stored in {cache}: {error}. Check RECALLD_CACHE.") from error
    return ready


def _is_whole(folder: Path) -> bool:
    return all((folder / name).is_file() for name in (GRAPH, WORDS, SKETCHES, TOKENIZER, SHAPE))


def _local_folder(model: str) -> Path | None:
    folder = Path(model).expanduser()
    if folder.is_dir():
        _require_files(model, folder)
        return folder.resolve()
    if model.startswith(("/", ".", "~")):
        raise ModelError(f"The model's folder {model} does not exist. Check RECALLD_MODEL.")
    return None


def _require_files(model: str, folder: Path) -> None:
    if missing := [name for name in _REQUIRED if not (folder / name).is_file()]:
        raise ModelError(f"The model {model} has no {' or '.join(missing)}. Set RECALLD_MODEL to one that has.")


def _folder_name(model: str, source: Path | None) -> str:
    identity: object = model
    if source:
        # Times of change differ between replicas, so a sample of the weights stands for them.
        weights = source / _WEIGHTS
        with weights.open("rb") as file:
            file.seek(weights.stat().st_size // 2)
            sample = file.read(1 << 16)
        settings = [(source / name).read_bytes() for name in ("config.json", *_OPTIONAL) if (source / name).is_file()]
        identity = (sample, settings)
    digest = hashlib.sha256(repr((_FORMAT, identity)).encode()).hexdigest()[:12]
    return f"{slugify(Path(model).name)}-{digest}"


def _download(model: str, folder: Path) -> Path:
    from huggingface_hub import snapshot_download

    try:
        snapshot_download(model, allow_patterns=[*_REQUIRED, *_OPTIONAL], local_dir=folder)
    except Exception as error:
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        cure = "Check the network and RECALLD_MODEL, then start again."
        raise ModelError(f"The model {model} could not be fetched from Hugging Face: {cause}\n{cure}") from error
    _require_files(model, folder)
    return folder


def _convert(model: str, source: Path, ready: Path) -> None:
    from recalld_index.conversion import convert

    draft = ready.with_suffix(".draft")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir()
    try:
        convert(source, draft)
    except OSError:
        raise
    except Exception as error:
        cure = "Set RECALLD_MODEL to a BERT, RoBERTa or XLM-RoBERTa sentence embedder."
        raise ModelError(f"The model {model} cannot be used: {error}. {cure}") from error
    shutil.rmtree(ready, ignore_errors=True)
    draft.rename(ready)
