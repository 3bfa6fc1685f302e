"""The `recalld` command's entry point."""

import importlib
import sys

# An agent waits for these, so they parse their own arguments and never load the other commands.
_FAST_COMMANDS = {"mcp": "recalld_cli.bridge", "hook": "recalld_cli.hook.command"}


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    if arguments and arguments[0] in _FAST_COMMANDS:
        sys.exit(importlib.import_module(_FAST_COMMANDS[arguments[0]]).main(arguments[1:]))

    from recalld_cli.commands import run

    run(arguments)


if __name__ == "__main__":
    # A bare `python -m recalld_cli up` is how clients start the server, often without the user's settings.
    main(["up", "--resume"] if sys.argv[1:] == ["up"] else None)
