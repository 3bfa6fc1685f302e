"""The edge: MCP, hooks and the dashboard, over the services' gRPC calls."""

import json
from pathlib import Path
from typing import Any


def read_catalogue() -> dict[str, Any]:
    """The `instructions`, the `tools` as MCP lists them, and each tool's name in `toolsets`."""
    catalogue: dict[str, Any] = json.loads(Path(__file__).with_name("catalogue.json").read_bytes())
    return catalogue
