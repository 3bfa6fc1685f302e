"""The addresses that this server signs apps in under."""

import logging
from contextlib import suppress
from dataclasses import dataclass

from mcp.server.auth.routes import validate_issuer_url
from pydantic import AnyHttpUrl

from recalld_core.settings import Settings
from recalld_gateway.oauth.paths import SdkPath

logger = logging.getLogger(__name__)

# Whether an app may write is the user's choice on the consent page, so it is not a scope to ask for.
ACCESS_SCOPE = "memory"
SCOPES = [ACCESS_SCOPE, "offline_access"]


@dataclass(frozen=True, slots=True)
class Issuer:
    url: str

    @classmethod
    def of(cls, settings: Settings) -> "Issuer | None":
        """None where OAuth would not be safe. Keys still work there."""
        loopback = "[::1]" if ":" in settings.host else "127.0.0.1"
        with suppress(ValueError):
            url = AnyHttpUrl(settings.public_url or f"http://{loopback}:{settings.port}")
            validate_issuer_url(url)
            # Discovery and the consent page are at the root of the host.
            if url.path == "/":
                return cls(str(url).rstrip("/"))
        logger.warning("Apps cannot sign in by OAuth: RECALLD_PUBLIC_URL is not an HTTPS URL without a path.")
        return None

    @property
    def resource(self) -> str:
        return self.url + SdkPath.MCP

    @property
    def challenge(self) -> str:
        """The `WWW-Authenticate` header that starts a sign-in."""
        return f'Bearer resource_metadata="{self.url}{SdkPath.MCP_METADATA}", scope="{ACCESS_SCOPE}"'

    def objection_to(self, resource: object) -> str | None:
        """Why tokens cannot be for the resource that an app names. Naming none means this one."""
        try:
            if not resource or str(AnyHttpUrl(str(resource))).rstrip("/") == self.resource:
                return None
        except ValueError:
            pass
        return f"This server issues tokens for {self.resource} alone. Connect to that URL."
