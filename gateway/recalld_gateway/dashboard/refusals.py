"""Reword the services' errors, which tell an agent what to call, for a person who has pages and no tools."""

import re

from recalld.errors import Code, RecalldError
from recalld_core.contract import tools

_BY_CODE = {
    Code.CONFLICT_SUGGESTED: "An active rule says nearly the same. Edit that one, or tick the box below to keep both.",
    Code.PROFILE_REQUIRED: "There is no profile to store this in. Create one under Profiles.",
    Code.PROFILE_NOT_FOUND: "There is no profile of that name. They are listed under Profiles.",
    Code.VERSION_CONFLICT: (
        "This changed while the page was open, so nothing was done. Look at what it says now, then try again."
    ),
}
_BY_FIELD = {
    "cursor": "The list has changed since this page of it was shown. Open it again from the menu.",
    "chunk": "The document has no such section. It may have become shorter.",
}
# Each other toolset's page has its name.
_PAGES = {"kv": "Key-value"}
# Users' text is quoted, and is matched so that it is passed over.
_CURE = re.compile(r'"(?:[^"\\]|\\.)*"|,? with ([a-z_]+)(?: or [a-z]+_[a-z_]+)?(?=[., ])')


def for_people(error: RecalldError) -> str:
    reworded = _BY_CODE.get(error.code) or _BY_FIELD.get(error.details.get("field", ""))
    return reworded or _CURE.sub(_naming_the_page, error.message)


def _naming_the_page(cure: re.Match[str]) -> str:
    rpc = tools().get(cure[1])
    if not (rpc and rpc.tool):
        return cure[0]
    return f" under {_PAGES.get(rpc.tool.toolset, rpc.tool.toolset.capitalize())}"
