"""What each module under `pages` declares: its pages, and what their forms do."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from recalld_gateway.dashboard.forms import Action
from recalld_gateway.dashboard.visit import Json, Visit

Loader = Callable[[Visit], Awaitable[Json]]


@dataclass(frozen=True, slots=True)
class Page:
    # Under the profile's root.
    path: str
    template: str
    load: Loader


@dataclass(slots=True)
class Area:
    # By the name that a form sends as `do`.
    actions: dict[str, Action] = field(default_factory=dict)
    pages: list[Page] = field(default_factory=list)

    def page(self, path: str, template: str) -> Callable[[Loader], Loader]:
        """Declare the function that loads a template's context."""

        def add(load: Loader) -> Loader:
            self.pages.append(Page(path, template, load))
            return load

        return add
