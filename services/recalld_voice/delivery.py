"""The calls that read the voice of a message: in full, its open question, and its gist for the notice."""

from collections.abc import Iterable, Sequence

from recalld.errors import RecalldError
from recalld.v1 import voice_pb2 as pb
from recalld_core.database import Database, Row
from recalld_core.deadlines import deadline, time_left
from recalld_core.messages import value_of
from recalld_core.paging import MAX_LIMIT, Page
from recalld_core.peers import Peers
from recalld_core.text import caseless
from recalld_voice.dials import DIALS, Dials, read_dials
from recalld_voice.display import audience_names
from recalld_voice.resolution import Atom, Voice, covering_registers, resolve


class Delivery:
    def __init__(self, database: Database, peers: Peers) -> None:
        self._db = database
        self._peers = peers

    async def get_resolved_voice(self, request: pb.GetResolvedVoiceRequest) -> pb.GetResolvedVoiceResponse:
        voice = await self._voice_for(request)
        version = voice.version
        page = Page(request, start=0, default_limit=MAX_LIMIT, version=version)
        # Exemplars are measured as atoms with no id, so that one cursor runs through both lists.
        items = [*map(_shown, voice.atoms), *(pb.ResolvedAtom(text=exemplar) for exemplar in voice.exemplars)]
        shown, cursor = page.fill(items[page.after :], range(page.after + 1, len(items) + 1))
        return pb.GetResolvedVoiceResponse(
            atoms=[item for item in shown if item.id],
            exemplars=[item.text for item in shown if not item.id],
            version=version,
            next_cursor=cursor,
        )

    async def get_voice_ask(self, request: pb.GetVoiceAskRequest) -> pb.GetVoiceAskResponse:
        return pb.GetVoiceAskResponse(ask=next(map(_shown, (await self._voice_for(request)).unconfirmed), None))

    async def describe_voice(self, request: pb.DescribeVoiceRequest) -> pb.DescribeVoiceResponse:
        reply = Dials(direction="agent_to_user", act="chat_reply", model=caseless(request.model) or "unknown")
        registers = await covering_registers(self._db)
        voice = await resolve(self._db, registers, reply)
        asked = set(request.asked_ids)
        return pb.DescribeVoiceResponse(
            groups=voice.groups,
            atom_count=len(voice.atoms),
            exemplar_count=len(voice.exemplars),
            version=voice.version,
            ask=next((_shown(atom) for atom in voice.unconfirmed if atom.id not in asked), None),
            others=pb.OtherVoices(
                situations=_values(registers, "situation", reply),
                acts=_values(registers, "act", reply),
                languages=_values(registers, "language", reply),
                directions=_values(registers, "direction", reply),
                audiences=await self._audiences(registers),
            ),
        )

    async def _voice_for(self, request: pb.GetResolvedVoiceRequest | pb.GetVoiceAskRequest) -> Voice:
        dials = await read_dials(self._peers, {name: value_of(request, name) for name in DIALS})
        message = Dials(**dials | {"model": dials["model"] or "unknown"})
        return await resolve(self._db, await covering_registers(self._db), message)

    async def _audiences(self, registers: Sequence[Row]) -> list[str]:
        """None while memory is slow or down: the rest of the voice must still reach the prompt."""
        try:
            async with deadline(time_left() / 2, "The memory service"):
                return sorted((await audience_names(self._peers, registers)).values())
        except RecalldError as error:
            if error.transient:
                return []
            raise


def _shown(atom: Atom) -> pb.ResolvedAtom:
    return pb.ResolvedAtom(id=atom.id, text=atom.text, group=atom.group)


def _values(registers: Iterable[Row], dial: str, besides: Dials) -> list[str]:
    return sorted({register[dial] for register in registers} - {"", getattr(besides, dial)})
