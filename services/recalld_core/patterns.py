"""The patterns of rules' tests. Each becomes an RE2 expression, so that many match in one linear pass."""

import posixpath
import unicodedata
from collections.abc import Iterable, Sequence

import re2

from recalld_core.sites import LONGEST_PATH

PATH_FIELDS = ("path", "cwd")

# Compiling takes time on the way to a prompt, and `\pL{100}` alone is 120,000 instructions.
_MAX_INSTRUCTIONS = 20_000
_OPTIONS = re2.Options()
_OPTIONS.log_errors = False


def composed(path: str) -> str:
    """macOS takes `é` and `e` with an accent for one name. Normalising is slow on a text too long to be a path."""
    return unicodedata.normalize("NFC", path) if len(path) <= LONGEST_PATH else path


def expression_for(field: str, op: str, value: str) -> str:
    """Translate a test, or raise ValueError with what is wrong with its value."""
    if field in PATH_FIELDS:
        value = composed(value)
    if op == "equals":
        expression = f"^{re2.escape(posixpath.normpath(value) if field in PATH_FIELDS else value)}$"
    elif op == "contains":
        expression = re2.escape(value)
    else:
        expression = _from_glob(value) if op == "glob" else value
    return f"(?i){expression}" if field == "tool" else expression


def check_expression(expression: str) -> None:
    """Raise ValueError with the reason, unless the expression is sound."""
    try:
        compiled = re2.compile(expression, _OPTIONS)
    except re2.error as error:
        raise ValueError(error.args[0].decode(errors="replace")) from None
    if compiled.programsize > _MAX_INSTRUCTIONS:
        raise ValueError("it repeats too much")


def _from_glob(glob: str) -> str:
    # It takes longer to import than all the rest, and many sets of rules have no glob.
    from pathspec.patterns.gitignore.basic import GitIgnoreBasicPattern

    if glob.startswith("!"):
        raise ValueError(r"use `negate` in place of a leading `!`, or `\!` for the character")
    # A gitignore file would read `#` as a comment, and `./` as a name that no file has.
    glob = f"\\{glob}" if glob.startswith("#") else glob[1:] if glob.startswith("./") else glob
    expression, _ = GitIgnoreBasicPattern.pattern_to_regex(glob)
    if expression is None:
        raise ValueError("it is blank")
    # As in git, `folder/*` covers all that lies under the folders it matches.
    if expression.endswith("/?$"):
        expression = f"{expression.removesuffix('/?$')}(?:/|$)"
    return f"(?s)^/?{expression[1:]}" if expression.startswith("^") else f"(?s){expression}"


class PatternSet:
    def __init__(self, expressions: Sequence[str]) -> None:
        self._parts = _compile(expressions)

    def matching(self, texts: Iterable[str]) -> set[str]:
        """The expressions that are found in any of the texts."""
        found: set[str] = set()
        for text in texts:
            data = text.encode(errors="replace")
            for expressions, compiled in self._parts:
                if positions := compiled.Match(data):
                    found.update(expressions[position] for position in positions)
        return found


def _compile(expressions: Sequence[str]) -> list[tuple[Sequence[str], re2.Set]]:
    """One RE2 set, or several where one would pass RE2's limit on memory."""
    compiled = re2.Set.SearchSet(_OPTIONS)
    for expression in expressions:
        compiled.Add(expression)
    try:
        compiled.Compile()
    except re2.error:
        if (half := len(expressions) // 2) == 0:
            raise
        return _compile(expressions[:half]) + _compile(expressions[half:])
    return [(expressions, compiled)]
