"""The server's settings, each read from the RECALLD_* variable of its name."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, FilePath, SecretStr
from pydantic_core import PydanticCustomError
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from recalld_core.home import default_cache, default_home, is_key


def _check_key(key: SecretStr) -> SecretStr:
    if key and not is_key(key.get_secret_value()):
        raise PydanticCustomError("key", "A key must be printable ASCII, with no space at either end")
    return key


Key = Annotated[SecretStr, AfterValidator(_check_key)]
Port = Annotated[int, Field(ge=0, le=65535)]
CommaSeparated = Annotated[
    list[str],
    NoDecode,
    BeforeValidator(lambda value: value.replace(",", " ").split() if isinstance(value, str) else value),
]


class StartError(Exception):
    """A fault that stops a part from starting. The message is one line, and names the cure."""


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="RECALLD_", env_ignore_empty=True, frozen=True, use_attribute_docstrings=True
    )

    home: Path = Field(default_factory=default_home)
    """One installation's data, sockets and keys."""
    cache: Path = Field(default_factory=default_cache)
    """Downloaded programs and models, shared by all homes."""

    postgres_url: SecretStr = SecretStr("")
    """An outside Postgres. Without it, `recalld up` runs one."""
    redis_url: SecretStr = SecretStr("")
    """An outside Redis or Valkey. Without it, `recalld up` runs one."""
    redis_cluster: bool = False
    """Whether that Redis is a cluster."""
    qdrant_url: str = ""
    """An outside Qdrant. Without it, the index is Qdrant Edge in the home."""
    qdrant_api_key: SecretStr = SecretStr("")
    """The outside Qdrant's key."""
    qdrant_collection: str = "recalld"
    """The collection on the outside Qdrant. Each installation needs its own."""
    qdrant_shards: int = Field(default=1, ge=1)
    """Its shards, from when it is next made: `recalld reindex` makes it again."""
    qdrant_replicas: int = Field(default=1, ge=1)
    """The copies of each shard, likewise. A write needs a majority of them."""
    model: str = "ibm-granite/granite-embedding-107m-multilingual"
    """The embedder: a name on Hugging Face, or a folder."""

    host: str = "127.0.0.1"
    """The address that HTTP and gRPC listen on."""
    port: Port = 7437
    """The HTTP port. 0 takes free ports, for gRPC too."""
    grpc_port: Port = 7438
    """The gRPC port."""
    public_url: str = ""
    """The URL at which users reach the gateway, if not on loopback. Its host is accepted in requests."""
    allowed_hosts: CommaSeparated = []
    """Further host names to accept in requests."""
    gateway_socket: Path | None = None
    """A unix socket that the gateway also listens on, for the bridge and hooks of this machine."""
    service_address: str = ""
    """Where services in other processes are, with `{service}` for the name: `dns:///recalld-{service}:7438`."""
    grpc_listen: str = ""
    """A gRPC address to listen on in place of the host and port, such as `unix:/run/memory.sock`."""

    service_key: Key = SecretStr("")
    """The secret that the services and the operator share. `recalld up` makes one."""
    first_key: Key = SecretStr("")
    """A key that the account `local` starts with. `recalld up` makes one."""

    call_timeout: float = Field(default=10, gt=0)
    """Seconds that a call may take, and as many again for each megabyte that it carries."""
    notice_timeout: float = Field(default=0.5, gt=0)
    """Seconds after which a part of a notice is left out. Rules get twice as long, and Redis half."""
    pool_size: int = Field(default=8, ge=2)
    """The most Postgres connections that one service holds."""
    max_calls: int = Field(default=1000, ge=1)
    """The calls that a gateway takes at once; a service takes four times as many. Further ones are refused."""
    postgres_wait: float = Field(default=300, ge=0)
    """Seconds that a starting service waits for Postgres."""
    drain_delay: float = Field(default=0, ge=0)
    """Seconds that a part goes on serving after SIGTERM, while load balancers learn that it is leaving."""
    connection_age: float = Field(default=30, ge=1, le=1e6)
    """Seconds after which a gRPC client is asked to reconnect, which is when it finds new replicas."""

    tls_cert: FilePath | None = None
    """A PEM certificate chain. With it, gRPC uses TLS: on the public port and between services."""
    tls_key: FilePath | None = None
    """The certificate's private key."""
    tls_ca: FilePath | None = None
    """The authority that signed the services' certificates, if it is not a public one."""

    metrics_port: Port | None = None
    """A port for `/metrics`, `/readyz` and `/livez`. It asks for no key."""
    log_format: Literal["text", "json"] = "text"
    """The form of log lines."""
