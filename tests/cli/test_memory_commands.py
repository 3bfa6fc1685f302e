import json
import os
import subprocess
import sys
from importlib.metadata import version

import pytest
from hypothesis import given
from hypothesis import strategies as st

from recalld_cli.terminal import harmless
from tests.cli.support import Shell


def test_a_remembered_fact_is_recalled_by_meaning(shell):
    fact = shell.remember("The staging database listens on port 6433.")
    shell.output("remember", "Lunch", "is", "at", "noon.")

    first, details = shell.output("recall", "how do I reach staging?", "--limit", "1").splitlines()

    assert first == " 1. The staging database listens on port 6433."
    assert details.split()[0] == fact
    assert shell.output("remember", "-", stdin="Lunch is at noon.\n").startswith("Already remembered")


def test_profile_names_another_folders_memory(shell, user):
    shell.remember("The staging host is heron.")
    elsewhere, at_home = Shell(user.env, user.folder("other")), Shell(user.env, user.home)

    assert elsewhere.output("recall", "staging host") == ""
    assert "heron" in elsewhere.output("recall", "staging host", "--profile", "project")
    assert '"porject". --profile takes one of: project.' in elsewhere.refusal(
        "remember", "A typo.", "--profile", "porject"
    )
    assert "--profile takes one of: project" in at_home.refusal("recall", "staging host")


def test_stored_text_cannot_drive_the_terminal(shell):
    text = "heron \x1b]0;title\x07 \x9b2J [bold red]loud[/] \u202egnp\rover\n 2. forged"
    shell.remember(text)

    shown, printed = shell.output("recall", "heron"), shell.output("call", "fact_list")

    assert shown.splitlines()[:2] == [
        r" 1. heron \u001b]0;title\u0007 \u009b2J [bold red]loud[/] \u202egnp\u000dover",
        "     2. forged",
    ]
    assert printed.strip().isprintable()
    assert json.loads(printed)["facts"][0]["content"] == text


@given(st.text())
def test_json_keeps_its_meaning_when_made_harmless(text):
    assert json.loads(harmless(json.dumps(text, ensure_ascii=False))) == text


def test_text_survives_a_locale_that_is_not_utf8(shell):
    legacy = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "PYTHONIOENCODING": "cp1252"}
    shell.output("remember", "Cœur → 東京 🚀", **legacy)
    shell.output("call", "fact_add", "-", stdin='\ufeff{"content":\r\n"Ключи 🚀"}\r\n', **legacy)

    assert [fact["content"] for fact in shell.call("fact_list")["facts"]] == ["Ключи 🚀", "Cœur → 東京 🚀"]
    assert " 1. Cœur → 東京 🚀\n" in shell.output("recall", "東京", **legacy)
    assert "not UTF-8" in shell.refusal("remember", "café".encode("latin-1"))


def test_call_prints_a_tool_error_and_exits_1(shell):
    done = shell.run("call", "fact_get", '{"id": "fact_000000000000"}')

    assert (done.returncode, json.loads(done.stdout)["error"]["code"]) == (1, "NOT_FOUND")
    assert "error" in json.loads(shell.run("call", "no_such_tool").stdout)


@pytest.mark.parametrize("arguments", ["{query: x}", "[]", "[" * 100_000], ids=["bare key", "list", "deep"])
def test_call_refuses_what_is_not_a_json_object(own_server, shell_of, arguments):
    assert "not a JSON object" in shell_of(own_server()).refusal("call", "recall", "-", stdin=arguments)


def test_a_retired_fact_is_restored_and_an_erased_one_is_gone(shell):
    fact = shell.remember("The staging host is heron.")
    shell.call("fact_delete", id=fact)
    assert shell.output("recall", "heron") == ""

    shell.output("restore", fact)
    assert fact in shell.output("recall", "heron")

    shell.output("erase", fact.upper())
    assert shell.output("recall", "heron") == ""
    assert fact in shell.refusal("restore", fact)
    assert "fact_" in shell.refusal("erase", "heron")


def test_a_long_section_is_cut_short_unless_asked_for_whole(shell):
    shell.call("add_knowledge", title="Birds", content="The heron wades. " * 30 + "It sleeps at noon.")

    assert "…" in shell.output("recall", "heron")
    assert "noon" not in shell.output("recall", "heron")
    assert "noon" in shell.output("recall", "heron", "--full")


def test_a_document_is_erased_by_the_id_that_recall_shows_and_its_other_names_lead_to_that(shell):
    document = shell.call("add_knowledge", title="Birds", source="birds.md", content="A heron.")["document"]["id"]
    section = shell.call("recall", query="heron")["hits"][0]["id"]

    assert shell.output("recall", "heron").splitlines()[1].split()[0] == document
    for name in (section, "birds.md"):
        assert f"recalld erase {document}" in shell.refusal("erase", name)
    shell.output("erase", document)
    assert shell.output("recall", "heron") == ""


@pytest.mark.parametrize("command", ["export", "import"])
def test_a_dash_is_not_taken_for_a_files_name(shell, command):
    done = shell.run(command, "-")

    assert (done.returncode, "./-" in done.stderr) == (2, True)


def test_a_record_without_history_is_erased_too(shell):
    action = shell.call("log_action", summary="Fed the heron.")["action"]["id"]

    shell.output("erase", action)

    assert shell.call("list_actions")["actions"] == []


def test_version_and_completion_need_no_server(own_server, shell_of):
    server = own_server()
    shell = shell_of(server)
    completing = {"_RECALLD_COMPLETE": "bash_complete", "COMP_WORDS": "recalld call fact_a", "COMP_CWORD": "2"}

    assert shell.output("--version") == f"recalld {version('recalld')}\n"
    assert shell.output(**completing).split() == ["plain,fact_add"]
    assert "_RECALLD_COMPLETE=zsh_complete" in shell.output("completion", "zsh")
    assert os.listdir(server.home.root) == []  # noqa: PTH208


def test_a_mistyped_command_is_a_misuse_and_the_nearest_is_named(own_server):
    done = own_server().run("rememebr", "Port 1.", check=False)
    assert (done.returncode, done.stdout) == (2, "")
    assert "'remember'" in done.stderr


@pytest.mark.parametrize(
    ("module", "too_heavy"),
    [
        ("recalld_cli.commands", {"grpc", "pydantic", "asyncio", "rich"}),
        ("recalld_cli.calls", {"grpc", "pydantic", "asyncio", "click"}),
        ("recalld_cli.__main__", {"click"}),
        ("recalld_cli.local.supervisor", {"grpc", "pydantic", "asyncio", "click"}),
    ],
)
def test_a_command_loads_no_library_that_it_does_not_use(module, too_heavy):
    script = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout

    assert too_heavy & set(loaded.split()) == set()
