import codecs
import json
import os
import subprocess
import sys

import pytest

DESKTOP = "Library/Application Support" if sys.platform == "darwin" else ".config"
SETTINGS = {
    "claude-code": ".claude/settings.json",
    "omp": ".omp/agent/mcp.json",
    "claude-desktop": f"{DESKTOP}/Claude/claude_desktop_config.json",
}
THEIRS = {"théme": "dark", "permissions": {"allow": ["Bash(ls)"]}, "mcpServers": {"other": {"command": "other"}}}


@pytest.fixture
def recalld(local, tmp_path):
    env = {"HOME": str(tmp_path), "XDG_CONFIG_HOME": "", "PI_CODING_AGENT_DIR": "", "PI_CONFIG_DIR": ""}

    def run(*arguments, check=True, **variables):
        return local.run(*arguments, check=check, env=env | variables, stdin=subprocess.DEVNULL)

    return run


def settings_of(client, home, data):
    path = home / SETTINGS[client]
    path.parent.mkdir(parents=True)
    path.write_bytes(data)
    return path


@pytest.mark.parametrize("client", SETTINGS)
def test_install_keeps_the_other_settings_and_uninstall_restores_the_file(local, recalld, tmp_path, client):
    original = codecs.BOM_UTF8 + f"{json.dumps(THEIRS, indent=4, ensure_ascii=False)}\n".replace("\n", "\r\n").encode()
    path = settings_of(client, tmp_path, original)

    recalld("install", client, "--allow-tools")
    once = path.read_bytes()
    assert local.status()["running"]
    assert b"recalld" in once
    assert once.startswith(original[:30])
    assert once.count(b"\n") == once.count(b"\r\n")
    recalld("install", client, "--allow-tools")
    assert path.read_bytes() == once

    for _ in range(2):
        recalld("uninstall", client)
        assert path.read_bytes() == original
    assert [file for file in path.parent.rglob("*") if file.is_file()] == [path]


@pytest.mark.parametrize("data", [b'{"a": 1,}', b"[]", "{}".encode("utf-16"), b'{"enabledPlugins": []}'], ids=range(4))
def test_a_broken_file_is_named_and_left_alone(recalld, tmp_path, data):
    path = settings_of("claude-code", tmp_path, data)
    done = recalld("install", "claude-code", check=False)
    assert done.returncode == 1
    assert f"{path} was left alone" in done.stderr
    assert path.read_bytes() == data


def test_permission_prompts_are_spared_only_on_request_and_only_for_harmless_tools(recalld, tmp_path):
    path = tmp_path / SETTINGS["claude-code"]
    assert "--allow-tools" in recalld("install", "claude-code").stderr
    assert "permissions" not in json.loads(path.read_bytes())

    recalld("install", "claude-code", "--allow-tools")
    allowed = {name.rpartition("__")[2] for name in json.loads(path.read_bytes())["permissions"]["allow"]}
    assert {"recall", "read_rules", "fact_add"} <= allowed
    assert not allowed & {"create_rule", "resolve_rule_ask", "delete_rule", "fact_delete", "add_asset"}


@pytest.mark.parametrize(("client", "variable"), [("claude-code", "CLAUDE_CONFIG_DIR"), ("omp", "PI_CODING_AGENT_DIR")])
def test_uninstall_leaves_the_plugin_to_other_config_folders(local, recalld, tmp_path, client, variable):
    recalld("install", client)
    plugin = set((local.home.root / "plugins" / client).rglob("*"))
    recalld("uninstall", client, **{variable: str(tmp_path / "other")})
    assert plugin
    assert all(path.exists() for path in plugin)


@pytest.mark.parametrize(
    ("client", "entry"),
    [
        ("omp", {"type": "http", "url": "https://recalld.invalid/mcp", "headers": {"Authorization": "Bearer only"}}),
        ("claude-desktop", {"command": "npx", "args": ["mcp-remote", "--header", "Authorization: Bearer only"]}),
    ],
)
def test_an_entry_for_a_remote_server_is_left_alone(recalld, tmp_path, client, entry):
    data = json.dumps({"mcpServers": {"recalld": entry}}).encode()
    path = settings_of(client, tmp_path, data)
    done = recalld("install", client, check=False)
    assert done.returncode == 1
    assert "Rename or remove" in done.stderr
    assert [file for file in path.parent.rglob("*") if file.is_file()] == [path]
    recalld("uninstall", client)
    assert path.read_bytes() == data


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_root_leaves_a_users_settings_to_that_user(recalld, tmp_path):
    path = settings_of("omp", tmp_path, b"{}")
    path.chmod(0o640)
    for theirs in (path, path.parent):
        os.chown(theirs, 1234, 5678)
    recalld("install", "omp")
    assert {(file.stat().st_uid, file.stat().st_gid) for file in path.parent.rglob("*")} == {(1234, 5678)}
    assert path.stat().st_mode & 0o777 == 0o640


def test_settings_that_are_a_link_stay_one(recalld, tmp_path):
    kept = tmp_path / "dotfiles.json"
    kept.write_text("{}")
    (tmp_path / ".claude").mkdir()
    (tmp_path / SETTINGS["claude-code"]).symlink_to(kept)
    recalld("install", "claude-code")
    assert json.loads(kept.read_text())["enabledPlugins"] == {"recalld@recalld": True}


def test_the_desktop_entry_serves_tools_with_no_environment(recalld, tmp_path):
    recalld("install", "claude-desktop")
    entry = json.loads((tmp_path / SETTINGS["claude-desktop"]).read_bytes())["mcpServers"]["recalld"]
    call = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "fact_list"}})
    command = [entry["command"], *entry["args"]]
    assert "PROFILE_REQUIRED" in subprocess.check_output(command, input=call, env=entry["env"], text=True)
