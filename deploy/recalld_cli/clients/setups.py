"""What each client needs in its settings. Nothing is written until all of a client's files have been read."""

import json
import os
import sys
from pathlib import Path

from recalld_cli.clients.plugin_files import COMMAND, folder_for, write_plugins
from recalld_cli.clients.settings_file import SettingsFile, replace_file
from recalld_cli.terminal import CommandError, tell
from recalld_core.home import Home
from recalld_gateway import read_catalogue

_PLUGIN = "recalld@recalld"
_TOOL_PREFIX = "mcp__plugin_recalld_recalld__"
# Beside the tools that only read. These add notes, which the user can see and remove, and overwrite nothing.
_HARMLESS_WRITES = ("fact_add", "log_action", "add_event", "propose_rule", "touch_topic", "enter_topic", "exit_topic")


def _folder(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / default).expanduser()


class ClaudeCode:
    title = "Claude Code"

    def __init__(self, home: Home) -> None:
        self._home = home
        self._folder = _folder("CLAUDE_CONFIG_DIR", ".claude")
        self._plugins = folder_for(home, "claude-code")
        self.settings = SettingsFile(self._folder / "settings.json")

    def spare_prompts(self) -> None:
        allowed: list[str] = self.settings.section("permissions", "allow", empty=[])
        allowed += [name for name in _harmless_tools() if name not in allowed]

    def install(self) -> None:
        source = {"source": "directory", "path": str(self._plugins)}
        self.settings.section("extraKnownMarketplaces", empty={})["recalld"] = {"source": source}
        self.settings.section("enabledPlugins", empty={})[_PLUGIN] = True
        write_plugins(self._home, self._plugins)
        self.settings.save()

    def uninstall(self) -> bool:
        # Claude Code has copied the two settings into records of its own.
        known = SettingsFile(self._folder / "plugins" / "known_marketplaces.json")
        installed = SettingsFile(self._folder / "plugins" / "installed_plugins.json")
        known.remove("recalld")
        if isinstance(plugins := installed.values.get("plugins"), dict):
            plugins.pop(_PLUGIN, None)
        self.settings.remove("extraKnownMarketplaces", "recalld")
        self.settings.remove("enabledPlugins", _PLUGIN)
        match self.settings.values:
            case {"permissions": {"allow": list(allowed)}} if allowed:
                spared = _harmless_tools()
                allowed[:] = [name for name in allowed if name not in spared]
                if not allowed:
                    self.settings.remove("permissions", "allow")
        changed = [file.save() for file in (self.settings, known, installed)]
        return any(changed)


class OhMyPi:
    title = "Oh-My-Pi"

    def __init__(self, home: Home) -> None:
        folder = _folder("PI_CODING_AGENT_DIR", f"{os.environ.get('PI_CONFIG_DIR') or '.omp'}/agent")
        self._home = home
        self._plugins = folder_for(home, "omp")
        self._extension = folder / "extensions" / "recalld.js"
        self.settings = SettingsFile(folder / "mcp.json")

    def install(self) -> None:
        _add_server(self.settings, self._home, "--plugin")
        write_plugins(self._home, self._plugins)
        module = json.dumps(str(self._plugins / "omp" / "recalld.js"), ensure_ascii=False)
        replace_file(self._extension, f"export {{ default }} from {module};\n".encode())
        self.settings.save()

    def uninstall(self) -> bool:
        self._extension.unlink(missing_ok=True)
        return _remove_server(self.settings)


class ClaudeDesktop:
    title = "Claude Desktop"

    def __init__(self, home: Home) -> None:
        support = Path.home() / "Library/Application Support"
        folder = support if sys.platform == "darwin" else _folder("XDG_CONFIG_HOME", ".config")
        self._home = home
        self.settings = SettingsFile(folder / "Claude" / "claude_desktop_config.json")

    def install(self) -> None:
        _add_server(self.settings, self._home, "--no-folder")
        self.settings.save()

    def uninstall(self) -> bool:
        return _remove_server(self.settings)


def _add_server(settings: SettingsFile, home: Home, flag: str) -> None:
    if _has_foreign_server(settings):
        raise CommandError(
            f"{settings.path} was left alone: its `recalld` server is not this program, and may hold the only copy "
            "of a key. Rename or remove that entry, and run this again. `recalld login URL` uses a remote server."
        )
    settings.section("mcpServers", "recalld", "env", empty={})["RECALLD_HOME"] = str(home.root)
    server = settings.section("mcpServers", "recalld", empty={})
    server |= {"command": COMMAND[0], "args": [*COMMAND[1:], "mcp", flag]}


def _remove_server(settings: SettingsFile) -> bool:
    if _has_foreign_server(settings):
        tell(f"The `recalld` server in {settings.path} is not this program, so it stays.")
    else:
        settings.remove("mcpServers", "recalld")
    return settings.save()


def _has_foreign_server(settings: SettingsFile) -> bool:
    """Whether the entry leads elsewhere: by a URL, or through a proxy that has the key in its arguments."""
    match settings.values:
        case {"mcpServers": {"recalld": dict(server)}}:
            arguments = server.get("args")
            runs_module = isinstance(arguments, list) and COMMAND[-1] in arguments
            is_ours = runs_module or Path(str(server.get("command", "recalld"))).name == "recalld"
            return "url" in server or "headers" in server or not is_ours
    return False


def _harmless_tools() -> list[str]:
    tools = read_catalogue()["tools"]
    return [
        _TOOL_PREFIX + t["name"] for t in tools if t["annotations"]["readOnlyHint"] or t["name"] in _HARMLESS_WRITES
    ]


SETUPS: dict[str, type[ClaudeCode | OhMyPi | ClaudeDesktop]] = {
    "claude-code": ClaudeCode,
    "omp": OhMyPi,
    "claude-desktop": ClaudeDesktop,
}
