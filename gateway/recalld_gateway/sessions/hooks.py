"""Answer hook events. What to say and what to block is decided here, for every client."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from recalld.v1.assets_pb2 import SyncAssetsRequest
from recalld.v1.profiles_pb2 import ResolveProfileResponse
from recalld.v1.topics_pb2 import EndSessionRequest
from recalld_core.caller import acting_as
from recalld_core.deadlines import deadline
from recalld_core.runtime import Runtime
from recalld_core.wire import to_wire
from recalld_gateway.origin import Origin
from recalld_gateway.redis_link import RedisLink
from recalld_gateway.sessions import overrides, remotes, runs, tool_check
from recalld_gateway.sessions.delivery import Delivery
from recalld_gateway.sessions.events import Answer, Event, answer, warn
from recalld_gateway.sessions.guards import situation_of
from recalld_gateway.sessions.notice import Notices, prompt_results_of, unless_slow
from recalld_gateway.sessions.rule_copy import RuleCopy
from recalld_gateway.sessions.rulebook import Rulebooks, fresh_copy
from recalld_gateway.sessions.state import Context, SessionStore, model_slot

_HISTORY_SECONDS = 30


@dataclass(kw_only=True, slots=True)
class Hook:
    """One event, and what goes back for it."""

    event: Event
    origin: Origin
    # The results of this turn's `prompt` tests as the user's machine kept them, also through outages.
    kept_results: Mapping[str, bool] = field(default_factory=dict)
    answer: Answer = field(default_factory=dict)
    # For the user, whatever the answer is.
    warning: str = ""
    copy: RuleCopy | None = None
    assets: list[dict[str, Any]] | None = None
    # What the agent need not wait for.
    afterwards: Callable[[], Awaitable[object]] | None = None


class Hooks:
    def __init__(self, runtime: Runtime, redis: RedisLink) -> None:
        self.peers = runtime.peers
        self._seconds = runtime.settings.notice_timeout
        self.store = SessionStore(redis, self._seconds / 2)
        self.delivery = Delivery(self.store)
        self.rulebooks = Rulebooks(self.peers)
        self.notices = Notices(self.peers, self.rulebooks, self._seconds)
        self._handlers: dict[str, Callable[[Hook], Awaitable[None]]] = {
            "SessionStart": self._session_start,
            "UserPromptSubmit": self._prompt,
            "UserPromptExpansion": self._expansion,
            "SubagentStart": self._give_notice,
            "PreToolUse": self._before_tool,
            "PostToolUse": self._after_tool,
            "PostToolUseFailure": self._after_tool,
            "PostToolBatch": self._end_turn,
            "Stop": self._end_turn,
            "SubagentStop": self._end_turn,
            "PreCompact": self._before_compaction,
            "SessionEnd": self._session_end,
        }

    async def handle(self, hook: Hook) -> None:
        """Fill in the answer. An error means that rules could not be applied, and the hook then uses its copy."""
        someone = replace(hook.origin.caller, session_id=hook.event.session_id)
        hook.origin = replace(hook.origin, caller=someone, agent_id=hook.event.agent_id)
        with acting_as(someone):
            await self._handlers.get(hook.event.name, self._note_model)(hook)
        warn(hook.answer, hook.warning)

    async def copy_rules(self, origin: Origin, profile_name: str = "") -> RuleCopy:
        profile = await origin.resolve(self.peers, profile_name)
        with acting_as(origin.caller_in(profile)):
            return await fresh_copy(self.peers, "name" if profile_name else _chooser(profile.by_session))

    async def _session_start(self, hook: Hook) -> None:
        if hook.event.cause == "compact":
            return await self._give_notice(hook, afresh=True)
        await overrides.carry_over(self.peers, hook.origin, hook.event.cause)

        async def copy_rules() -> RuleCopy:
            profile, _ = await self._profile_and_context(hook, afresh=hook.event.cause == "clear")
            with acting_as(hook.origin.caller_in(profile)):
                return await fresh_copy(self.peers, _chooser(profile.by_session))

        hook.copy, hook.assets = await asyncio.gather(
            copy_rules(), unless_slow(2 * self._seconds, lambda: self._assets(hook.origin))
        )
        return None

    async def _assets(self, origin: Origin) -> list[dict[str, Any]]:
        # All sessions in a folder share its files, so one session's override must not change them.
        folder = replace(origin, caller=replace(origin.caller, session_id=""), session_aliases=())
        with acting_as(await folder.in_profile(self.peers)):
            return [to_wire(file) for file in (await self.peers.topics.SyncAssets(SyncAssetsRequest())).files]

    async def _prompt(self, hook: Hook) -> None:
        wanted = overrides.wanted_profile(hook.event)
        if wanted is None:
            return await self._give_notice(hook)
        outcome = await overrides.switch(self.peers, hook.origin, wanted)
        # Or the calls that follow would be recorded in a run of the profile that it has left.
        leaving = EndSessionRequest(goes_on_in=(await hook.origin.resolve(self.peers)).id)
        await asyncio.gather(
            unless_slow(2 * self._seconds, lambda: self.peers.topics.EndSession(leaving)),
            self._give_notice(hook, preface=outcome),
        )
        warn(hook.answer, outcome)
        return None

    async def _expansion(self, hook: Hook) -> None:
        if overrides.wanted_profile(hook.event) is not None:
            await self._prompt(hook)
        else:
            await self._record(hook, failed=False)

    async def _give_notice(self, hook: Hook, *, afresh: bool = False, preface: str = "") -> None:
        profile, context = await self._profile_and_context(hook, afresh=afresh)
        text = await self._notice(hook, hook.event, profile, context)
        hook.answer = answer(hook.event, additionalContext=f"{preface}\n{text}".strip())

    async def _notice(self, hook: Hook, event: Event, profile: ResolveProfileResponse, context: Context) -> str:
        place = hook.origin.place_fields()
        await self.store.load(context)
        tool_check.end_turn(context)
        with acting_as(hook.origin.caller_in(profile)):
            notice = await self.notices.compose(event, place, context)
            if notice.book:
                hook.copy = notice.book.copy(_chooser(profile.by_session))
                if event.is_typed:
                    hook.copy["prompt_results"] = notice.book.guard_matcher.prompt_results(event.prompt)
        context.session_changes |= {"profile": profile.name, "folder": place.get("folder", "")}
        if _owed_notice(event) in context.session:
            context.session_changes[_owed_notice(event)] = ""
        await self.store.save(context)
        return notice.text

    async def _before_tool(self, hook: Hook) -> None:
        event = hook.event
        if not event.is_own_tool:
            await self._check(hook)
        elif event.tool_use_id and event.session_id:
            await asyncio.gather(
                self.delivery.tie(event.tool_use_id, hook.origin),
                # This may be the first call since the remote changed, and a write would make a new profile.
                unless_slow(2 * self._seconds, lambda: self._profile_and_context(hook)),
            )
        decision = hook.answer.get("hookSpecificOutput", {}).get("permissionDecision")
        await self._record(hook, failed=decision == "deny")

    async def _check(self, hook: Hook) -> None:
        async with deadline(2 * self._seconds, "The rules service"):
            profile, context = await self._profile_and_context(hook)
            with acting_as(hook.origin.caller_in(profile)):
                book = await self.rulebooks.current()
                hook.copy = book.copy(_chooser(profile.by_session))
        notice = ""
        if _owed_notice(hook.event) in context.session:
            notice = await self._notice(hook, hook.event._replace(name="SubagentStart"), profile, context)
        results = {**prompt_results_of(context), **hook.kept_results}
        situation = situation_of(hook.event, hook.origin.place_fields(), context.session.get("model", ""), results)
        hook.answer = await tool_check.check_call(hook.event, situation, book, context, self.store)
        if notice:
            # It names every unread rule, so it may take the place of a reminder of some.
            hook.answer = answer(
                hook.event, **hook.answer.get("hookSpecificOutput", {}) | {"additionalContext": notice}
            )

    async def _after_tool(self, hook: Hook) -> None:
        failed = hook.event.name == "PostToolUseFailure"
        await asyncio.gather(
            unless_slow(self._seconds, lambda: runs.record_step(self.peers, hook.event, failed=failed)),
            self._note_model(hook),
        )

    async def _record(self, hook: Hook, *, failed: bool) -> None:
        use = runs.asset_used(hook.event)

        async def add_step() -> None:
            with acting_as(hook.origin.caller):
                await unless_slow(_HISTORY_SECONDS, lambda: runs.record_step(self.peers, hook.event, failed=failed))

        if use is None:
            hook.afterwards = add_step
        elif hook.event.session_id and not failed:
            # The run must exist before its first step.
            await unless_slow(2 * self._seconds, lambda: runs.start_run(self.peers, hook.origin, use))

    async def _end_turn(self, hook: Hook) -> None:
        context = await self._context(hook)
        if tool_check.is_holding(context):
            await tool_check.release(context, self.store)

    async def _before_compaction(self, hook: Hook) -> None:
        await self._context(hook, afresh=True)
        # A subagent's compaction has no later event to say so, and its next tool call brings the notice.
        if hook.event.agent_id:
            await self.store.update_session(hook.event.session_id, {_owed_notice(hook.event): "yes"})

    async def _session_end(self, hook: Hook) -> None:
        if hook.event.session_id:
            await self.store.end(hook.event.session_id)
            await asyncio.gather(
                unless_slow(2 * self._seconds, lambda: self.peers.topics.EndSession(EndSessionRequest())),
                overrides.hand_over(self.peers, hook.origin, hook.event.cause),
            )

    async def _note_model(self, hook: Hook) -> None:
        if hook.event.model:
            await self._context(hook)

    async def _profile_and_context(self, hook: Hook, *, afresh: bool = False) -> tuple[ResolveProfileResponse, Context]:
        found, context = await asyncio.gather(hook.origin.resolve(self.peers), self._context(hook, afresh=afresh))
        profile, hook.warning = await remotes.settle_profile(self.peers, self.store, hook.origin, found, context)
        return profile, context

    async def _context(self, hook: Hook, *, afresh: bool = False) -> Context:
        event = hook.event
        slot = model_slot(event.agent_id)
        context = await self.store.open(event.session_id, event.agent_id, {slot: event.model}, afresh=afresh)
        context.session["model"] = context.session.get(slot) or context.session.get("model", "")
        return context


def _owed_notice(event: Event) -> str:
    return f"owedNotice:{event.agent_id}"


def _chooser(by_session: bool) -> str:
    return "session" if by_session else "folder"
