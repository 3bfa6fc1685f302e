"""The notice: one concurrent fan-out, of which a slow or failing part is left out."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Iterator, Mapping
from typing import Any, NamedTuple, TypeVar

from recalld.errors import RecalldError
from recalld.v1.contacts_pb2 import FindMentionsRequest
from recalld.v1.recall_pb2 import RecallForPromptRequest, RecallForPromptResponse
from recalld.v1.rules_pb2 import FindProposalsRequest, FindProposalsResponse
from recalld.v1.topics_pb2 import GetCurrentTopicRequest, GetCurrentTopicResponse
from recalld_core.caller import caller
from recalld_core.deadlines import deadline
from recalld_core.peers import Peers
from recalld_gateway.sessions.events import Event
from recalld_gateway.sessions.guards import situation_of
from recalld_gateway.sessions.memory_lines import look_up_quoted, memory_lines, people_lines
from recalld_gateway.sessions.rule_lines import rule_lines
from recalld_gateway.sessions.rulebook import Rulebook, Rulebooks
from recalld_gateway.sessions.state import Context, model_slot
from recalld_gateway.sessions.voice_lines import Voices, look_up_voices, voice_lines
from recalld_gateway.sessions.wording import block, cite, in_quotes, plain

T = TypeVar("T")

# The services take 100,000 characters. Of a longer prompt, the question is at one end or the other.
_PROMPT_END = 49_000


class Notice(NamedTuple):
    text: str
    # None if the rules service did not answer.
    book: Rulebook | None


def prompt_results_of(context: Context) -> dict[str, bool]:
    return dict(json.loads(context.session.get("promptResults", "{}")))


async def unless_slow(seconds: float, call: Callable[[], Awaitable[T]]) -> T | None:
    try:
        async with deadline(seconds, "A part of the notice"):
            return await call()
    except RecalldError:
        return None


class Notices:
    def __init__(self, peers: Peers, rulebooks: Rulebooks, seconds: float) -> None:
        self._peers = peers
        self._rulebooks = rulebooks
        self._seconds = seconds

    async def compose(self, event: Event, place: Mapping[str, str], context: Context) -> Notice:
        """The notice for a context in the caller's profile. What it delivers is noted in `context`, unsaved."""
        peers, model = self._peers, context.session.get("model", "")
        prompt = _searchable(event.prompt) if event.is_typed else ""
        in_profile = bool(caller().profile_id)
        searches = in_profile and bool(prompt)
        parts: list[Any] = await asyncio.gather(
            # First, so that the others run while the prompt is embedded.
            self._part(searches, lambda: peers.recall.RecallForPrompt(RecallForPromptRequest(prompt=prompt))),
            # Rules are worth a longer wait, though still less than the hook's own.
            unless_slow(2 * self._seconds, self._rulebooks.current),
            self._part(True, lambda: look_up_voices(peers, context, model or "unknown")),
            self._part(searches, lambda: peers.memory.FindMentions(FindMentionsRequest(text=prompt))),
            self._part(bool(prompt), lambda: peers.rules.FindProposals(FindProposalsRequest(prompt=prompt))),
            self._part(in_profile, lambda: peers.topics.GetCurrentTopic(GetCurrentTopicRequest())),
            self._part(in_profile, lambda: look_up_quoted(peers, context)),
        )
        recalled, book, voices, mentions, proposals, topic, changed = parts

        results = prompt_results_of(context)
        if event.is_typed:
            results = book.matcher.prompt_results(event.prompt) if book else {}
            context.session_changes["promptResults"] = json.dumps(results)
        # A subagent gets one notice, so a guess at its model must not rule a rule out.
        known_model = context.session.get(model_slot(event.agent_id), "")
        lines = [
            *rule_lines(book, situation_of(event, place, known_model, results), context),
            *(voice_lines(voices, context, model or "unknown") if voices else ()),
            *people_lines(mentions.contacts if mentions else (), context),
            *_topic_lines(topic),
            *memory_lines(recalled.hits if recalled else (), changed or {}, context),
            *(_ask_lines(_asks(proposals, recalled, voices), context) if prompt else ()),
        ]
        return Notice(block(lines), book)

    async def _part(self, wanted: bool, call: Callable[[], Awaitable[T]]) -> T | None:
        return await unless_slow(self._seconds, call) if wanted else None


def _searchable(prompt: str) -> str:
    ends = prompt if len(prompt) <= 2 * _PROMPT_END else f"{prompt[:_PROMPT_END]}\n{prompt[-_PROMPT_END:]}"
    return ends.replace("\0", " ").strip()


def _topic_lines(current: GetCurrentTopicResponse | None) -> list[str]:
    return [f"Topic: {plain(current.topic.title).rstrip('.')}."] if current and current.this_session else []


def _asks(
    proposals: FindProposalsResponse | None, recalled: RecallForPromptResponse | None, voices: Voices | None
) -> Iterator[tuple[str, str]]:
    """Each open question's id and wording, the most pressing first."""
    for rule in proposals.rules if proposals else ():
        question = f"is the proposed rule {in_quotes(rule.slug)} ({rule.id}) accepted?"
        yield rule.id, f"{question} Its text: {cite('read_rules', ids=[rule.id])}. Then resolve_rule_ask."
    for group in recalled.conflicts if recalled else ():
        question = f"which of the facts in the conflict {group} holds?"
        yield group, f"{question} They bear on this prompt: {cite('list_conflicts')}. Then resolve_conflict."
    if voices and voices.chat.HasField("ask"):
        atom = voices.chat.ask
        yield atom.id, f"is {in_quotes(atom.text, 200)} ({atom.id}) part of their voice? Then resolve_voice_ask."


def _ask_lines(asks: Iterator[tuple[str, str]], context: Context) -> list[str]:
    # An ask that cannot be recorded would come back with every prompt.
    for ask_id, question in asks if context.token else ():
        if f"asked:{ask_id}" not in context.session:
            context.session_changes[f"asked:{ask_id}"] = "yes"
            return [f"Ask the user: {question}"]
    return []
