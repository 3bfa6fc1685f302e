"""The plugins as a client loads them: a copy in recalld's home that knows where this installation is.

`uninstall` leaves the copy, since any number of a client's config folders may load it.
"""

import json
import shlex
import sys
from pathlib import Path

import recalld_gateway
from recalld_cli.local.files import write_private
from recalld_core.home import Home

# A desktop client's PATH often lacks the folder that the `recalld` command is in.
COMMAND = (sys.executable, "-P", "-m", "recalld_cli")

_SOURCE = Path(recalld_gateway.__file__).with_name("plugins")


def folder_for(home: Home, client: str) -> Path:
    return home.root / "plugins" / client


def write_plugins(home: Home, target: Path) -> None:
    """Each file is replaced whole, since a running session may be using it."""
    files = {path.relative_to(_SOURCE).as_posix(): path.read_text("utf-8") for path in _source_files()}
    files["claude-code/scripts/installation.sh"] = (
        f'# Written by `recalld install`.\nset -- {shlex.join(COMMAND)} "$@"\n'
        f'[ -n "$RECALLD_HOME" ] || RECALLD_HOME={shlex.quote(str(home.root))}\n'
        "export RECALLD_HOME\nrecalld_home=$RECALLD_HOME\n"
    )
    plugins = [{"name": "recalld", "source": "./claude-code"}]
    marketplace = {"name": "recalld", "description": "This machine's recalld.", "owner": {"name": "recalld"}}
    files[".claude-plugin/marketplace.json"] = json.dumps(marketplace | {"plugins": plugins}, indent=2)

    home.root.mkdir(mode=0o700, parents=True, exist_ok=True)
    for name, text in files.items():
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        write_private(target / name, text)
    for path in list(target.rglob("*")):
        if path.is_file() and path.relative_to(target).as_posix() not in files:
            path.unlink()


def _source_files() -> list[Path]:
    return [path for path in _SOURCE.rglob("*") if path.suffix in (".json", ".md", ".sh", ".js")]
