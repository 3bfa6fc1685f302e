"""The matcher, on examples and against a plain model of its rules."""

import json
import re
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recalld_core import matching
from recalld_core.matching import Call, Matcher, Situation
from tests.rules.support import match

SHOP = Situation(cwd="/home/ana/shop/src", branch="main", model="sonnet", repository="/home/ana/shop", home="/home/ana")


def verdict(test, situation=SHOP, **tool_input):
    return Matcher([{"tests": [test]}]).verdicts(situation._replace(call=Call("Edit", tool_input)))[0]


@pytest.mark.parametrize(
    ("op", "value", "path", "expected"),
    [
        ("glob", "*.sql", "/home/ana/shop/db/1.sql", True),
        ("glob", "db/*.sql", "../db/./1.sql", True),
        ("glob", "./db/**", "//home/ana/shop/db//old/1.sql", True),
        ("glob", "db/*.sql", "/home/ana/shop/db/old/1.sql", False),
        ("glob", "db/**", "/home/ana/shop/db/../src/a.py", False),
        ("glob", "/home/ana/shop/db/**", "../db/1.sql", True),
        ("glob", "**/shop/src/*.py", "a.py", True),
        ("glob", "~/.ssh/**", "/home/ana/.ssh/config", True),
        ("glob", "/home/ana/.ssh", "~/.ssh/config", True),
        ("glob", ".env", "/srv/other/.env", True),
        ("glob", "#*#", "#draft#", True),
        ("glob", "*.txt", "two\nlines/a.txt", True),
        ("glob", "ana", "a.py", False),
        ("glob", "home/**", "a.py", False),
        ("equals", "./src/a.py", "a.py", True),
        ("equals", "/home/ana/shop/src/a.py", "a.py", True),
        ("equals", "-old/a.py", "/home/ana/shop-old/a.py", False),
        ("regex", "^src/", "a.py", True),
        ("glob", "donn\u00e9es/**", "/home/ana/shop/donne\u0301es/a.csv", True),
        ("equals", "donne\u0301es", "/home/ana/shop/donn\u00e9es", True),
        ("contains", "café", "/home/ana/shop/café/\ud800", True),
    ],
)
def test_a_path_is_normalised_and_matches_as_absolute_or_relative(op, value, path, expected):
    assert verdict(match("path", op, value), file_path=path) is expected
    assert verdict(match("path", op, value, negate=True), file_path=path) is not expected


@pytest.mark.parametrize("glob", ["src/", "/src/", "src/**", "~/shop/src/", "/home/ana/shop/src/"])
def test_a_glob_for_a_folder_matches_the_folder_itself(glob):
    assert verdict(match("cwd", "glob", glob)) is True
    assert verdict(match("path", "glob", glob), path="../src/") is True
    assert verdict(match("path", "glob", glob, negate=True), path="../src/") is False


def test_a_field_that_the_call_lacks_is_false_even_negated():
    assert verdict(match("path", "glob", "src/**", negate=True), command="ls") is False
    assert verdict(match("branch", "equals", "main", negate=True), SHOP._replace(branch="")) is False
    assert verdict(match("model", "equals", "opus", negate=True), SHOP._replace(model=None)) is None


def test_input_is_each_whole_unescaped_string():
    edits = [{"old": "a", "new": 'say "hi"\nbye'}]

    assert verdict(match("input", "equals", 'say "hi"\nbye'), edits=edits) is True
    assert verdict(match("input", "regex", "^a$", negate=True), edits=edits) is False
    assert verdict(match("input", "contains", "old"), edits=edits) is False
    assert verdict(match("input", "regex", "(?s)a.*bye"), edits=edits[:0], first="a", second="bye") is False


def test_prompt_results_hold_no_prompt_and_outlast_a_change_of_rules():
    deploying, added = match("prompt", "contains", "deploy"), match("prompt", "contains", "secret")
    kept = json.dumps(Matcher([{"tests": [deploying]}]).prompt_results("deploy the secret plan"))

    later = Matcher([{"tests": [added]}, {"tests": [deploying]}])

    assert not re.search("deploy|secret", kept)
    assert later.verdicts(Situation(prompt_results=json.loads(kept))) == [None, True]


def test_patterns_that_would_backtrack_for_ever_finish_on_megabytes():
    tests = [
        match("input", "regex", "(a+)+$"),
        match("input", "glob", "*a*a*a*a*a*a*a*c"),
        match("input", "regex", "b$"),
    ]
    call = Call("Write", {"content": "a" * 5_000_000 + "b"})

    assert Matcher([{"tests": [test]} for test in tests]).verdicts(Situation(call=call)) == [False, False, True]


def test_more_patterns_than_one_re2_set_holds_all_match():
    rules = [{"tests": [match("input", "regex", rf"^{number}:\pL{{15}}$")]} for number in range(40)]

    verdicts = Matcher(rules).verdicts(Situation(call=Call("Bash", [f"{n}:{'é' * 15}" for n in (0, 39)])))

    assert verdicts == [True, *[False] * 38, True]


def test_the_matcher_loads_none_of_the_servers_libraries():
    script = "import sys, recalld_core.matching; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()

    assert not {"grpc", "google.protobuf", "pathspec", "asyncio"} & set(loaded)


def test_globs_match_what_git_ignores(tmp_path):
    paths = ["a.py", "b/a.py", "b/c/a.py", "b/c/d.sql", "c/b/e", "ab/x y", "e"]
    globs = ["*.py", "/a.py", "b", "b/", "b/*", "b/*.py", "b/**", "**/c/*.sql", "b/**/a.py", "?.py", "[ab]/*", "*/b"]
    globs += ["[!a]*", "x y", "e/", "*", "**", "a*", "/e", "*/"]
    subprocess.run(["git", "init", "--quiet", tmp_path], check=True)

    for glob in globs:
        (tmp_path / ".gitignore").write_text(glob)
        command = ["git", "-c", "core.excludesFile=", "check-ignore", *paths]
        ignored = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout.splitlines()
        inside = Situation(cwd="/r", repository="/r")
        assert [path for path in paths if verdict(match("path", "glob", glob), inside, path=path)] == ignored, glob


WORDS = st.text("abA", min_size=1, max_size=3)
FIELDS = st.sampled_from(["tool", "path", "cwd", "branch", "input", "prompt", "model"])
PATTERNS = st.one_of(
    st.tuples(st.sampled_from(["equals", "contains"]), WORDS),
    st.tuples(st.just("glob"), st.sampled_from(["a*", "*b", "?", "a?b", "[ab]A*"])),
    st.tuples(st.just("regex"), st.sampled_from(["^a", "b$", "a|A", "^(ab)+$", "a.b"])),
)
TESTS = st.one_of(
    st.builds(lambda field, pattern, negate: match(field, *pattern, negate=negate), FIELDS, PATTERNS, st.booleans()),
    st.just({"type": "text", "text": "It is risky."}),
)
CONDITIONS = st.fixed_dictionaries({"mode": st.sampled_from(["all", "any"]), "tests": st.lists(TESTS, max_size=3)})
KNOWN = st.fixed_dictionaries(
    {"branch": st.none() | st.just("") | WORDS}, optional=dict.fromkeys(("cwd", "model", "prompt"), WORDS)
)
CALLS = st.none() | st.fixed_dictionaries(
    {"tool": WORDS, "input": st.lists(WORDS, max_size=3)}, optional={"path": WORDS}
)
# Kleene's logic: `all` is the least of its tests, and `any` the greatest.
ORDER = [False, None, True]


def plain_test(test, known, call):
    field = test.get("field")
    if test["type"] == "text" or (call is None if field in ("tool", "path", "input") else known.get(field) is None):
        return None
    value = (known | (call or {})).get(field)
    if field == "input":
        texts = value + ([f"/_/{call['path']}"] if "path" in call else [])
    elif value:
        texts = [value, f"/_/{value}"] if field in ("path", "cwd") else [value]
    else:
        return False
    pattern = {
        "equals": f"^{test['value']}$",
        "contains": test["value"],
        "regex": test["value"],
        "glob": "(^|/)" + test["value"].replace("*", "[^/]*").replace("?", "[^/]") + "(/|$)",
    }[test["op"]]
    if (field, test["op"]) == ("path", "glob"):
        texts = texts[:1]
    return any(re.search(pattern, text, re.I if field == "tool" else 0) for text in texts) != test["negate"]


def plain_verdict(conditions, known, call):
    results = [plain_test(test, known, call) for test in conditions["tests"]]
    return (min if conditions["mode"] == "all" else max)(results, key=ORDER.index, default=True)


def real_verdicts(rules, known, call):
    matcher = Matcher(rules)
    path = {"file_path": f"/_/{call['path']}"} if call and "path" in call else {}
    situation = Situation(
        cwd=f"/_/{known['cwd']}" if "cwd" in known else None,
        branch=known["branch"],
        model=known.get("model"),
        prompt_results=matcher.prompt_results(known["prompt"]) if "prompt" in known else {},
        call=call and Call(call["tool"], {"nested": [{"text": text} for text in call["input"]], "count": 1, **path}),
        repository="/_",
    )
    return matcher.verdicts(situation)


@settings(max_examples=400)
@given(st.lists(CONDITIONS, min_size=1, max_size=6), KNOWN, CALLS)
def test_verdicts_are_those_of_the_plain_model(rules, known, call):
    verdicts = real_verdicts(rules, known, call)

    assert verdicts == [plain_verdict(conditions, known, call) for conditions in rules]
    for at_prompt, at_call in zip(real_verdicts(rules, known, None), verdicts, strict=True):
        assert at_prompt in (None, at_call)


def test_only_tool_path_and_input_test_the_call():
    fields = ["tool", "path", "cwd", "branch", "input", "prompt", "model"]
    on_call = [field for field in fields if matching.tests_the_call({"tests": [match(field, "equals", "x")]})]

    assert on_call == ["tool", "path", "input"]
