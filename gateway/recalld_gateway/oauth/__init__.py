"""Sign-in to `/mcp` by OAuth 2.1, on the handlers of the MCP SDK's authorization server."""
