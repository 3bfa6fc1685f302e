"""Open the dashboard, signed in."""

import json

import click

from recalld_cli.terminal import CommandError, harmless, tell

app = click.Group()


@app.command()
@click.option("--open/--no-open", "open_browser", default=True, help="Open the link in a browser.")
def dashboard(open_browser: bool) -> None:
    """Open the dashboard with a link that signs you in once."""
    import webbrowser

    link = _new_link()
    print(harmless(link), flush=True)
    tell("This link signs you in once, within five minutes.")
    if open_browser:
        webbrowser.open(link)


def _new_link() -> str:
    from recalld_cli.calls import current_client

    client = current_client()
    status, body = client.post("/api/dashboard/link", json.dumps(client.origin()).encode())
    reply = json.loads(body)
    if status != 200:
        raise CommandError(reply["error"]["message"])
    return f"{client.server_url()}{reply['path']}"
