"""The ways in which a fact changes, inside one transaction, and what each change entails."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import reduce

from recalld.errors import not_found
from recalld.v1.contacts_pb2 import PersonaSummary
from recalld_core.database import Querier, Row, Transaction
from recalld_core.ids import new_id, normal_id
from recalld_core.labels import gathered
from recalld_core.queries import Queries
from recalld_memory.subjects import ensure_own_contact, own_contact_id, owner_of_trait, persona_summary

sql = Queries(__name__)

LIVE_STATES = ("active", "disputed")


@dataclass(frozen=True, kw_only=True, slots=True)
class NewFact:
    content: str
    kind: str = "fact"
    status: str = "verified"
    subject_id: str = ""
    tag_ids: Sequence[str] = ()
    topic_ids: Sequence[str] = ()
    standalone: bool = True
    expires_at: datetime | None = None


async def find_fact(db: Querier, reference: str) -> Row:
    fact = await db.first(sql.fact, id=normal_id(reference))
    if fact is None:
        raise not_found("fact", reference, "recall or fact_list")
    return fact


def _later(one: datetime | None, other: datetime | None) -> datetime | None:
    """The expiry of a thing that was said twice: saying it again never shortens its life."""
    return max(one, other) if one and other else None


class Change:
    def __init__(self, tx: Transaction) -> None:
        self.tx = tx
        self.fact_ids: list[str] = []
        self.filed_ids: list[str] = []
        # These two are known once the change has ended.
        self.indexed = True
        self.persona: PersonaSummary | None = None
        self._trait_changes: Counter[str] = Counter()

    async def add(self, new: NewFact) -> tuple[Row, bool]:
        """Store a fact, or add to the live one with the same text and subject. Says whether it is new."""
        columns = {name: getattr(new, name) for name in NewFact.__dataclass_fields__}
        twin = await self._own_trait_spelled_otherwise(new)
        while twin is None:
            if fact := await self.tx.first(sql.add, id=new_id("fact"), **columns):
                self.note(fact, filed=True)
                return fact, True
            twin = await self.twin(new.content, new.subject_id)
        # A document that repeats a fact knows nothing of its expiry.
        expiry = _later(twin["expires_at"], new.expires_at) if new.standalone else twin["expires_at"]
        return await self._absorb(twin, new.tag_ids, new.topic_ids, new.standalone, expiry), False

    async def twin(self, content: str, subject_id: str) -> Row | None:
        """The live fact with this very text and subject. One that has expired is archived to make room."""
        twin = await self.tx.first(sql.twin, content=content, subject_id=subject_id)
        if twin and twin["expired"]:
            await self.set_state([twin], "archived")
            return None
        return twin

    async def set_state(
        self, facts: Sequence[Row], state: str, *, conflict_id: str | None = None, replaced_by: str | None = None
    ) -> list[Row]:
        ids = [fact["id"] for fact in facts]
        changed = await self.tx.all(
            sql.set_state, ids=ids, state=state, conflict_id=conflict_id, replaced_by=replaced_by
        )
        before = {fact["id"]: fact for fact in facts}
        for fact in changed:
            self.note(before[fact["id"]], fact)
        await self.free_lone_facts(facts)
        return changed

    async def erase(self, facts: Sequence[Row]) -> None:
        await self.tx.run(sql.erase, ids=[fact["id"] for fact in facts])
        await self.free_lone_facts(facts)
        for fact in facts:
            self.note(fact)

    async def free_lone_facts(self, leavers: Sequence[Row]) -> None:
        """Close the conflicts that these facts have left, where only one fact remains."""
        if conflict_ids := {fact["conflict_id"] for fact in leavers} - {None}:
            for fact in await self.tx.all(sql.free_lone_facts, conflict_ids=conflict_ids):
                self.note(fact)

    async def replace(self, losers: Sequence[Row], survivor: Row, state: str) -> Row:
        """Take facts out of recall. The survivor inherits their documents, topics, tags and links.

        Those that are `retired` were its duplicates, so it also lasts as long as they would have.
        """
        duplicates = losers if state == "retired" else []
        await self.set_state(losers, state, replaced_by=survivor["id"])
        await self.tx.run(sql.hand_over, ids=[loser["id"] for loser in losers], survivor=survivor["id"])
        return await self._absorb(
            survivor,
            list(dict.fromkeys(tag_id for loser in losers for tag_id in loser["tag_ids"])),
            list(dict.fromkeys(topic_id for loser in losers for topic_id in loser["topic_ids"])),
            any(loser["standalone"] for loser in losers),
            reduce(_later, (fact["expires_at"] for fact in (survivor, *duplicates))),
        )

    def note(self, *versions: Row, filed: bool = False, counts: bool = True) -> None:
        """Record one fact's change, given its rows from before and after or just one of them."""
        fact = versions[-1]
        self.fact_ids.append(fact["id"])
        if filed and fact["topic_ids"]:
            self.filed_ids.append(fact["id"])
        # A summary is written from the active traits, so a change to any other leaves it as good as it was.
        aged = {owner_of_trait(version) for version in versions if counts and version["state"] == "active"}
        for owner in dict.fromkeys(filter(None, map(owner_of_trait, versions))):
            self._trait_changes[owner] += owner in aged

    async def finish(self) -> None:
        """Count the changes against the contacts' summaries."""
        self.fact_ids = list(dict.fromkeys(self.fact_ids))
        if not self._trait_changes:
            return
        if own_contact_id() in self._trait_changes:
            await ensure_own_contact(self.tx)
        ids, counts = list(self._trait_changes), list(self._trait_changes.values())
        if contacts := await self.tx.all(sql.count_trait_changes, ids=ids, counts=counts):
            self.persona = persona_summary(max(contacts, key=lambda contact: ids.index(contact["id"])))

    async def _own_trait_spelled_otherwise(self, new: NewFact) -> Row | None:
        """A trait of the user's has their contact as its subject, or else the kind `persona` and no subject."""
        if new.subject_id == own_contact_id():
            twin = await self.twin(new.content, "")
            return twin if twin and owner_of_trait(twin) else None
        return await self.twin(new.content, own_contact_id()) if (new.kind, new.subject_id) == ("persona", "") else None

    async def _absorb(
        self, fact: Row, tag_ids: Sequence[str], topic_ids: Sequence[str], standalone: bool, expires_at: datetime | None
    ) -> Row:
        fact = await self.tx.one(
            sql.absorb,
            id=fact["id"],
            tag_ids=gathered(fact["id"], "tags", fact["tag_ids"], tag_ids, editor="fact_update"),
            topic_ids=gathered(fact["id"], "topicId", fact["topic_ids"], topic_ids, editor="fact_update"),
            standalone=standalone,
            expires_at=expires_at,
        )
        self.note(fact, filed=True, counts=False)
        return fact
