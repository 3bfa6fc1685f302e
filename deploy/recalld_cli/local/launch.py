"""What the last `up` started the server with. Standard library only."""

import json
from dataclasses import asdict, dataclass
from urllib.parse import quote

from recalld_cli.local.files import write_private
from recalld_core.home import Home

# The name of the one process that hosts every part, unless they are split.
SERVER = "server"


@dataclass(frozen=True, kw_only=True)
class Launch:
    version: str
    split: bool
    parts: list[str]
    host: str
    port: int
    grpc_port: int
    # The RECALLD_* variables that the user had set. They may hold passwords.
    variables: dict[str, str]

    @classmethod
    def last(cls, home: Home) -> "Launch | None":
        try:
            saved = json.loads((home.state / "launch.json").read_bytes())
            # Another release may have written more.
            return cls(**{name: saved[name] for name in cls.__annotations__})
        except (FileNotFoundError, ValueError, KeyError):
            return None

    @staticmethod
    def forget(home: Home) -> None:
        (home.state / "launch.json").unlink()

    def save(self, home: Home) -> None:
        write_private(home.state / "launch.json", json.dumps(asdict(self), indent=2))

    @property
    def url(self) -> str:
        return f"http://{local_address(self.host, self.port)}"

    @property
    def grpc(self) -> str:
        return local_address(self.host, self.grpc_port)

    @property
    def own_postgres(self) -> bool:
        return "RECALLD_POSTGRES_URL" not in self.variables

    @property
    def own_valkey(self) -> bool:
        return "RECALLD_REDIS_URL" not in self.variables

    def own_grpc(self, home: Home) -> str:
        """Where this machine's commands reach gRPC, without TLS."""
        return home.plain_grpc if "RECALLD_TLS_CERT" in self.variables else self.grpc

    def is_older_than(self, version: str) -> bool:
        if version == self.version:
            return False
        from packaging.version import Version

        return Version(self.version) < Version(version)


def local_address(host: str, port: int | str) -> str:
    """Where this machine reaches a listener."""
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host.strip("[]"), host.strip("[]"))
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def service_address(home: Home, service: str) -> str:
    return f"unix:{home.run}/{service}.sock"


def valkey_socket(home: Home) -> str:
    return str(home.run / "valkey.sock")


def valkey_url(home: Home) -> str:
    return f"unix://{quote(valkey_socket(home))}"
