"""A real recalld in a scratch home, driven by its own command."""

import json
import os
import subprocess
import sys
import uuid
from contextlib import asynccontextmanager
from pathlib import Path

import asyncpg
import grpc

from recalld.v1.keys_pb2 import CreateKeyRequest, FindAccountRequest
from recalld.v1.profiles_pb2_grpc import ProfilesServiceStub
from recalld_core.auth import service_metadata
from recalld_core.caller import Caller
from recalld_core.home import Home, default_cache

RECALLD = str(Path(sys.executable).with_name("recalld"))


def clean_environment(**variables):
    """This process's environment without the settings of a recalld or an agent that runs the tests."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("RECALLD_", "CLAUDE"))}
    return {**inherited, "RECALLD_CACHE": str(default_cache()), **variables}


class Installation:
    def __init__(self, root, *, split=False, **settings):
        """`settings` are environment variables, such as RECALLD_MODEL."""
        self.home = Home(Path(root))
        self.split = split
        # The long timeouts let the tests pass on a busy machine.
        timeouts = {"RECALLD_CALL_TIMEOUT": "60", "RECALLD_NOTICE_TIMEOUT": "20", "RECALLD_HOOK_TIMEOUT": "90"}
        defaults = {"RECALLD_HOME": str(root), "RECALLD_PORT": "0", **timeouts}
        self.env = clean_environment(**defaults | settings)
        self.url = self.grpc = None

    def run(self, *arguments, check=True, env=None, **options):
        done = subprocess.run(
            [RECALLD, *map(str, arguments)],
            env=self.env | (env or {}),
            capture_output=True,
            encoding="utf-8",
            timeout=900,
            **options,
        )
        assert not (check and done.returncode), f"recalld {arguments[0]} failed:\n{done.stdout}{done.stderr}"
        return done

    def up(self):
        self.run("up", *(["--split"] if self.split else []))
        status = self.status()
        self.url, self.grpc = status["url"], status["grpc"]
        return self

    def down(self):
        self.run("down")

    def status(self):
        return json.loads(self.run("status", "--json", check=False).stdout)

    def operator_metadata(self, **caller):
        """Metadata for calls with the service key, on behalf of a Caller with these fields."""
        return tuple(service_metadata(self.home.service_key.read_text().strip(), Caller(**caller)).items())

    async def new_key(self, account=None, *, read_only=False):
        """A key of the named account, or of a new one."""
        async with grpc.aio.insecure_channel(self.grpc) as channel:
            profiles = ProfilesServiceStub(channel)
            request = FindAccountRequest(name=account or uuid.uuid4().hex, create=True)
            found = await profiles.FindAccount(request, metadata=self.operator_metadata())
            request = CreateKeyRequest(name=uuid.uuid4().hex, read_only=read_only)
            made = await profiles.CreateKey(request, metadata=self.operator_metadata(account_id=found.account_id))
        return made.secret

    @asynccontextmanager
    async def postgres(self):
        connection = await asyncpg.connect(self.status()["postgres"])
        try:
            yield connection
        finally:
            await connection.close()
