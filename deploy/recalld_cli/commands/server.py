"""Start, stop and look at the server."""

import json
import sys
from collections.abc import Sequence

import click

from recalld_cli.terminal import CommandError, harmless, tell
from recalld_core.home import Home

app = click.Group()


@app.command()
@click.option("--split", is_flag=True, help="Run each service in a process of its own.")
@click.option("--resume", is_flag=True, help="Keep the mode and settings of the last start.")
def up(split: bool, resume: bool) -> None:
    """Start the local server in the background, and wait until it is ready."""
    from recalld_cli.local import lifecycle

    try:
        launch = lifecycle.up(Home(), split=split, resume=resume)
    except KeyboardInterrupt:
        tell("recalld: The start was interrupted. Run `recalld up` to finish it.")
        raise
    print(f"recalld is running at {launch.url} (gRPC {launch.grpc}).")


@app.command()
def down() -> None:
    """Stop the local server. Its data stays."""
    from recalld_cli.local import lifecycle

    print("recalld has stopped." if lifecycle.down(Home()) else "recalld is not running.")


@app.command()
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def status(as_json: bool) -> None:
    """Show whether the local server runs, where, and the health of each part."""
    from recalld_cli.local.health import report

    state = report(Home())
    if as_json:
        print(json.dumps(state, indent=2))
    elif not state["running"]:
        print("recalld is not running. `recalld up` starts it.")
    else:
        print(f"recalld is running at {state['url']} (gRPC {state['grpc']}), with its data in {state['home']}.")
        for part, health in state["health"].items():
            print(f"  {part:<10} {health}")


@app.command()
def doctor() -> None:
    """Name what is wrong, and its cure. It starts and changes nothing."""
    from recalld_cli.doctor import examine

    findings = list(examine(Home()))
    for finding in findings:
        print(harmless(f"{'FAULT' if finding.is_fault else 'ok':<6}{finding.text}"))
    sys.exit(int(any(finding.is_fault for finding in findings)))


@app.command()
@click.argument("parts", nargs=-1, required=True, help="Services by name, `gateway`, or `all`.")
def serve(parts: Sequence[str]) -> None:
    """Run parts of the server in the foreground, as a container does."""
    from recalld_cli import hosting
    from recalld_cli.configuration import check_fit_to_serve, explaining_start_faults, read_settings

    if unknown := set(parts) - {*hosting.PARTS, "all"}:
        raise CommandError(f"There is no part `{min(unknown)}`. Choose from: {', '.join(hosting.PARTS)}, all.")
    parts = [part for part in hosting.PARTS if part in parts or "all" in parts]
    settings = read_settings()
    check_fit_to_serve(parts, settings)
    with explaining_start_faults():
        hosting.serve(parts, settings)
