"""Match rules' conditions against a prompt or a tool call, in three-valued logic.

Hooks use it while the server is down, so it reads conditions in their JSON form and imports little.

    matcher = Matcher([rule["conditions"] for rule in rules])
    results = matcher.prompt_results(prompt)  # Kept for the turn, in place of the prompt.
    matcher.verdicts(Situation(cwd=cwd, prompt_results=results))
    matcher.verdicts(Situation(cwd=cwd, prompt_results=results, call=Call("Bash", {"command": "ls"})))
"""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from recalld_core.patterns import PatternSet, composed, expression_for
from recalld_core.sites import Site, absolute, named_paths, normal

# `{"mode", "tests"}`, as the rules service gives them.
Conditions = Mapping[str, Any]
# None is undecided.
Verdict = bool | None

CALL_FIELDS = ("tool", "path", "input")

# Inside a repository, a glob such as `app/**` or `build` must not match the folders that lead to it.
_SHORT_PATH = "short path"
_ROOTED_GLOBS = ("/", "~/", "**/")


class Call(NamedTuple):
    tool: str
    input: Any
    # The files that it acts on, where its input does not show them.
    paths: Sequence[str] | None = None


class Situation(NamedTuple):
    """None is not known yet, and leaves its tests undecided. "" is known to be lacking, and makes them false."""

    cwd: str | None = None
    branch: str | None = None
    model: str | None = None
    # From `Matcher.prompt_results`. A test that it does not hold is undecided.
    prompt_results: Mapping[str, bool] = {}
    # None at a prompt.
    call: Call | None = None
    # The root of the launch's checkout and the user's home folder, for relative and `~/` paths.
    repository: str = ""
    home: str = ""
    # What the user's disk says of `cwd` and of the call's paths. A path with no site matches as it is written.
    sites: Mapping[str, Site] = {}


class _Test(NamedTuple):
    # What it looks at: a field, _SHORT_PATH, or "" for a text test.
    subject: str
    expression: str = ""
    negate: bool = False


def tests_the_call(conditions: Conditions) -> bool:
    """Whether there is a test on `tool`, `path` or `input`."""
    return any(test.get("field") in CALL_FIELDS for test in conditions.get("tests", ()))


class Matcher:
    """The conditions of many rules, compiled once. Each text is read once, however many tests look at it."""

    def __init__(self, conditions: Sequence[Conditions]) -> None:
        # One true test decides `any`, and one false test decides `all`.
        self._rules = [(one.get("mode") == "any", [_compile(t) for t in one.get("tests", ())]) for one in conditions]
        expressions: dict[str, set[str]] = {}
        for _, tests in self._rules:
            for test in tests:
                if test.subject:
                    expressions.setdefault(test.subject, set()).add(test.expression)
        self._patterns = {subject: PatternSet(sorted(some)) for subject, some in expressions.items()}
        self._prompt_keys = {
            one: hashlib.sha256(one.encode()).hexdigest()[:16] for one in expressions.get("prompt", ())
        }

    def prompt_results(self, prompt: str) -> dict[str, bool]:
        """What each `prompt` test finds. A key depends on its test alone, so another Matcher can read it."""
        found = self._patterns["prompt"].matching([prompt]) if self._prompt_keys else set()
        return {key: expression in found for expression, key in self._prompt_keys.items()}

    def verdicts(self, situation: Situation) -> list[Verdict]:
        """For each rule, in order: it applies, it does not, or it awaits its conditions."""
        found = {
            subject: [patterns.matching(spellings) for spellings in values]
            for subject, patterns in self._patterns.items()
            if (values := _values(subject, situation)) is not None
        }

        def judge(test: _Test) -> Verdict:
            if test.subject == "prompt":
                result = situation.prompt_results.get(self._prompt_keys[test.expression])
                return None if result is None else result != test.negate
            if test.subject not in found:
                return None
            return any((test.expression in matches) != test.negate for matches in found[test.subject])

        return [_combine(decisive, [judge(test) for test in tests]) for decisive, tests in self._rules]


def _compile(test: Mapping[str, Any]) -> _Test:
    if test["type"] == "text":
        return _Test("")
    field, op, value = test["field"], test["op"], test["value"]
    subject = _SHORT_PATH if (field, op) == ("path", "glob") and not value.startswith(_ROOTED_GLOBS) else field
    return _Test(subject, expression_for(field, op, value), bool(test.get("negate")))


def _combine(decisive: bool, verdicts: list[Verdict]) -> Verdict:
    if not verdicts:
        return True
    if decisive in verdicts:
        return decisive
    return None if None in verdicts else not decisive


def _values(subject: str, situation: Situation) -> list[list[str]] | None:
    """A subject's values, or None while they are not known. A pattern matches a value by any of its texts."""
    if subject == "branch" and (branches := _branches(situation)):
        return [[branch] for branch in branches if branch]
    if subject in ("cwd", "branch", "model"):
        if not (value := getattr(situation, subject)):
            return None if value is None else []
        return [_spellings(value, subject, situation) if subject == "cwd" else [value]]
    if subject == "prompt" or (call := situation.call) is None:
        return None
    if subject == "tool":
        return [[call.tool]] if call.tool else []
    if subject == "input":
        return [list(_strings(call.input))]
    return [_spellings(path, subject, situation) for path in named_paths(call.input, call.paths)]


def _branches(situation: Situation) -> set[str]:
    """Those of the checkouts that hold the call's paths, or else that of the working folder."""
    call, sites = situation.call, situation.sites
    paths = named_paths(call.input, call.paths) if call else ()
    branches = {branch for path in paths if path in sites and (branch := sites[path].branch) is not None}
    here = sites.get(situation.cwd or "")
    return branches or ({here.branch or ""} if here else set())


def _spellings(name: str, subject: str, situation: Situation) -> list[str]:
    """Each alias of a path: relative to the project's checkouts, absolute, and from the home folder."""
    launch, home = situation.repository, situation.home
    site = situation.sites.get(name) or Site([(normal(absolute(name, situation.cwd or launch, home)), "")])
    paths = [path for path, _ in site.aliases]
    # Not from an unrelated checkout, whose `src/` would pass a rule that keeps writes within this one's.
    roots = [
        (root, path) for path, checkout in site.aliases for root in {launch, checkout if site.is_in_project else ""}
    ]
    texts = [text for root, path in roots for text in _under(root, path, "")]
    if subject != _SHORT_PATH:
        texts += paths + [text for path in paths for text in _under(home, path, "~/")]
    elif not site.is_in_project and not _under(launch, paths[-1], ""):
        texts += [path for path in paths if not _under(launch, path, "")]
    if site.is_folder or subject == "cwd" or name.endswith("/"):
        # As in git, a pattern that ends in a slash matches a folder, and no file of that name.
        texts += [f"{text}/" for text in texts if text not in (".", "/")]
    return list(map(composed, texts))


def _under(root: str, path: str, prefix: str) -> list[str]:
    start = f"{root.rstrip('/')}/"
    return [normal(prefix + path[len(start) :])] if root and f"{path}/".startswith(start) else []


def _strings(value: Any) -> Iterator[str]:
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, str):
            yield item
        elif isinstance(item, dict | list):
            pending.extend(item.values() if isinstance(item, dict) else item)
