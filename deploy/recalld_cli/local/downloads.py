"""Fetch PostgreSQL, Valkey and the embedder into the cache, once for all homes."""

import shutil
from pathlib import Path

from recalld_cli.local.files import locked
from recalld_cli.terminal import CommandError, tell

VALKEY_MAJOR = "9"


def programs_of(package: str, major: str, cache: Path) -> Path:
    """The folder with a conda-forge package's programs, which is fetched if need be."""
    prefix = cache / "programs" / f"{package}-{major}"
    if not _is_installed(prefix):
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with locked(prefix.parent / "lock"):
            if not _is_installed(prefix):
                tell(f"Fetching {package} {major} from conda-forge into {cache}")
                _install(f"{package} {major}.*", prefix, cache / "conda")
    return prefix / "bin"


def fetch_model(model: str, cache: Path) -> None:
    from recalld_index.models import ModelError, prepare_model

    try:
        prepare_model(model, cache)
    except ModelError as error:
        raise CommandError(str(error)) from None


def _is_installed(prefix: Path) -> bool:
    # The prefix is written into the programs, so those of a cache that was moved do not count.
    marker = prefix / "installed-at"
    return marker.exists() and marker.read_bytes() == bytes(prefix.resolve())


def _install(spec: str, prefix: Path, downloads: Path) -> None:
    import asyncio

    import rattler

    async def solve_and_install() -> None:
        gateway = rattler.Gateway(cache_dir=downloads / "repodata", show_progress=True)
        system = rattler.VirtualPackage.detect()
        records = await rattler.solve(["conda-forge"], [spec], gateway=gateway, virtual_packages=system)
        await rattler.install(records, prefix, cache_dir=downloads / "packages", show_progress=True)

    shutil.rmtree(prefix, ignore_errors=True)
    try:
        asyncio.run(solve_and_install())
    except Exception as error:  # rattler's errors share no narrower class.
        raise CommandError(
            f"Could not fetch {spec} from conda-forge: {str(error).strip()}\n"
            "Check the network and the free disk space, then run `recalld up` again. "
            "To use servers of your own, set RECALLD_POSTGRES_URL and RECALLD_REDIS_URL."
        ) from None
    (prefix / "installed-at").write_bytes(bytes(prefix.resolve()))
