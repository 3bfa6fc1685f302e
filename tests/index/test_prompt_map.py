from contextlib import closing

import numpy as np
import pytest

from recalld_core.settings import Settings
from recalld_index.encoder import Encoder
from recalld_index.models import prepare_model
from recalld_index.prompt_map import FILE, PromptMap
from tests.index.tiny_model import write_model
from training.fit_prompt_map import EXAMPLES, NO_NOTE, Memory, digest_of_examples, fit


@pytest.fixture(scope="module")
def encoder():
    with closing(Encoder(prepare_model(Settings().model, Settings().cache))) as encoder:
        yield encoder


@pytest.fixture(scope="module")
def read(encoder):
    def embed(texts):
        return np.array([encoder.encode(encoder.tokens(text)) for text in texts])

    return lambda name: Memory.read(EXAMPLES / f"{name}.jsonl", embed)


def mean_rank_gain(prompt_map, memory):
    """The rise in the reciprocal rank of each prompt's note."""

    def quality(prompts):
        cosines, answers = (prompts @ memory.notes.T)[memory.answers != NO_NOTE], memory.answers[memory.answers >= 0]
        return np.mean([1 / (row >= row[answer]).sum() for row, answer in zip(cosines, answers, strict=True)])

    return quality(np.array([prompt_map.turn(prompt) for prompt in memory.prompts])) - quality(memory.prompts)


def test_the_shipped_map_fits_the_default_model_and_turns_prompts_on_software_most(encoder, read):
    prompt_map = PromptMap.load(encoder)
    assert mean_rank_gain(prompt_map, read("software/compiler")) > 0.05
    prompts = ("why does the deploy job time out on staging?", "what did my grandmother cook for her birthday?")
    vectors = [encoder.encode(encoder.tokens(prompt)) for prompt in prompts]
    on_software, on_family = (np.linalg.norm(prompt_map.turn(vector) - vector) for vector in vectors)
    assert on_family < on_software / 5


def test_the_shipped_map_was_fitted_to_the_present_examples():
    with np.load(FILE) as saved:
        assert saved["examples"] == digest_of_examples(), "Run `python -m training.fit_prompt_map`."


def test_a_map_fitted_to_some_projects_helps_another(read):
    software = [read(f"software/{name}") for name in ("payroll", "chat-app", "news-site")]
    prompt_map = fit(software, [read("other/family-life")], software[0].prompts[:0])
    assert mean_rank_gain(prompt_map, read("software/ticketing")) > 0.005


@pytest.mark.parametrize("size", [32, 384])
def test_another_model_gets_no_map(tmp_path, size):
    with closing(Encoder(prepare_model(str(write_model(tmp_path / "model", size=size)), tmp_path))) as other:
        assert PromptMap.load(other) is None
