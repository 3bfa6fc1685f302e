"""The paths that the MCP SDK serves, which the gateway must know before it loads the SDK."""

from enum import StrEnum


class SdkPath(StrEnum):
    MCP = "/mcp"
    CONSENT = "/consent"
    # The SDK's metadata names these four, so they cannot be changed here.
    REGISTRATION = "/register"
    AUTHORIZATION = "/authorize"
    TOKEN = "/token"
    REVOCATION = "/revoke"
    SERVER_METADATA = "/.well-known/oauth-authorization-server"
    RESOURCE_METADATA = "/.well-known/oauth-protected-resource"
    MCP_METADATA = RESOURCE_METADATA + MCP
