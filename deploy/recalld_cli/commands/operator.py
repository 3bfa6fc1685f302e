"""What whoever runs a server does: keys, migrations and the index."""

import click

from recalld_cli.terminal import harmless, read_text, tell
from recalld_core.home import Home

app = click.Group()

account_option = click.option("--account", default="local", help="The account's name.")


@app.group()
def keys() -> None:
    """Create, list and revoke keys."""


@keys.command("create")
@click.argument("name", help="What the key is for, such as `laptop`.")
@account_option
@click.option("--read-only", is_flag=True, help="Refuse every write.")
def create_key(name: str, account: str, read_only: bool) -> None:
    """Print a new key, this once. An account is created with its first key."""
    from recalld.v1.keys_pb2 import CreateKeyRequest
    from recalld_cli.operating import find_operator

    operator = find_operator()
    operator.enter_account(read_text(account), create=True)
    request = CreateKeyRequest(name=read_text(name), read_only=read_only)
    print(operator.call(lambda peers: peers.profiles.CreateKey, request).secret)


@keys.command("list")
@account_option
def list_keys(account: str) -> None:
    """List an account's keys, without their secrets."""
    from recalld.v1.keys_pb2 import ListKeysRequest
    from recalld_cli.operating import find_operator

    operator = find_operator()
    operator.enter_account(read_text(account))
    found = operator.call(lambda peers: peers.profiles.ListKeys, ListKeysRequest()).keys
    for key in found:
        access = "read-only" if key.read_only else "read-write"
        print(harmless(f"{key.id}  {key.created_at.ToDatetime():%Y-%m-%d}  {access:<10}  {key.name}"))
    if not found:
        tell("This account has no keys.")


@keys.command("revoke")
@click.argument("key", help="Its id or its name.")
@account_option
def revoke_key(key: str, account: str) -> None:
    """Stop a key from working."""
    from recalld.v1.keys_pb2 import RevokeKeyRequest
    from recalld_cli.local.lifecycle import up
    from recalld_cli.operating import find_operator

    operator = find_operator()
    operator.enter_account(read_text(account))
    revoked = operator.call(lambda peers: peers.profiles.RevokeKey, RevokeKeyRequest(key=read_text(key))).key
    print(harmless(f"Revoked {revoked.name} ({revoked.id})."))
    home = Home()
    if (account, revoked.name) == ("local", "local") and home.key.exists():
        home.key.unlink()
        up(home, resume=True)
        tell(f"That was this machine's own key, so a new one is in {home.key}.")


@app.command()
def reindex() -> None:
    """Drop the search index, which the server then rebuilds from the database."""
    from recalld.v1.index_pb2 import ResetIndexRequest
    from recalld_cli.operating import find_operator

    find_operator().call(lambda peers: peers.index.ResetIndex, ResetIndexRequest())
    print("The index is being rebuilt in the background. Recall may miss records until that is done.")


@app.command()
def migrate() -> None:
    """Bring the database's schemas up to this release."""
    from recalld_cli.migrating import migrate_all

    print(f"Up to date: {', '.join(migrate_all())}.")
