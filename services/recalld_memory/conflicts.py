"""Settling facts against each other, and the conflicts that wait for the user."""

from collections.abc import Sequence
from itertools import groupby

from recalld.errors import invalid, not_found
from recalld.v1 import memory_pb2 as pb
from recalld_core.database import Row
from recalld_core.ids import new_id, normal_id
from recalld_core.paging import MAX_LIMIT, Page
from recalld_core.queries import Queries
from recalld_core.redaction import redact
from recalld_memory.change import LIVE_STATES, Change, NewFact, find_fact
from recalld_memory.store import Store, has_expired
from recalld_memory.subjects import owner_of_trait

sql = Queries(__name__)


class Conflicts:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def resolve_fact(self, request: pb.ResolveFactRequest) -> pb.ResolveFactResponse:
        survivor, group = None, ""
        async with self._store.change() as change:
            new, target = await find_fact(change.tx, request.new_id), await find_fact(change.tx, request.target_id)
            if new["id"] == target["id"]:
                raise invalid("targetId", "must name another fact than `newId`.")
            if request.outcome == pb.FACT_OUTCOME_DUPLICATE:
                survivor = await _settle(change, new, "retired", survivor=target, field="targetId")
            elif request.outcome == pb.FACT_OUTCOME_SUPERSEDES:
                survivor = await _settle(change, target, "archived", survivor=new, field="newId")
            else:
                group = await _dispute(change, new, target)
        return pb.ResolveFactResponse(
            fact=await self._store.show_one(survivor) if survivor else None,
            group=group,
            indexed=change.indexed,
            persona_summary=change.persona,
        )

    async def list_conflicts(self, request: pb.ListConflictsRequest) -> pb.ListConflictsResponse:
        page = Page(request, start="")
        first = int(page.after.partition("/")[0] or 0)
        # The conflict that the last page ended in comes again, and may have no fact left to show.
        rows = await self._store.db.all(
            sql.list, first=first, after=page.after, conflicts=page.size + 1, limit=MAX_LIMIT + 1
        )
        page.count_in_wholes(row["conflict_id"] for row in rows)
        rows = rows[: page.limit + 1]
        facts, cursor = page.fill(await self._store.show(rows), [row["position"] for row in rows])
        conflicts = [pb.Conflict(group=group, facts=members) for group, members in groupby(facts, lambda f: f.group)]
        return pb.ListConflictsResponse(conflicts=conflicts, next_cursor=cursor)

    async def resolve_conflict(self, request: pb.ResolveConflictRequest) -> pb.ResolveConflictResponse:
        _check_outcome(request)
        group = normal_id(request.group)
        correction, redacted = redact(request.correction)
        survivor = None
        async with self._store.change() as change:
            members = await change.tx.all(sql.members, conflict_ids=[group])
            if not members:
                raise not_found("open conflict", request.group, "list_conflicts")
            if request.outcome == pb.CONFLICT_OUTCOME_PROMOTED:
                survivor = await _promote(change, members, normal_id(request.winner))
            elif request.outcome == pb.CONFLICT_OUTCOME_CORRECTED:
                survivor = await _correct(change, members, correction)
            elif request.outcome == pb.CONFLICT_OUTCOME_RETIRED_ALL:
                await change.set_state(members, "retired")
        return pb.ResolveConflictResponse(
            group=group,
            outcome=request.outcome,
            fact=await self._store.show_one(survivor) if survivor else None,
            redacted=redacted,
            indexed=change.indexed,
            persona_summary=change.persona,
        )


def _check_outcome(request: pb.ResolveConflictRequest) -> None:
    for field, outcome, name in (
        ("winner", pb.CONFLICT_OUTCOME_PROMOTED, "promoted"),
        ("correction", pb.CONFLICT_OUTCOME_CORRECTED, "corrected"),
    ):
        if bool(getattr(request, field).strip()) != (request.outcome == outcome):
            raise invalid(field, f"must be given when `outcome` is `{name}`, and only then.")


def _require_live(fact: Row, field: str) -> None:
    """A fact that is out of recall can neither survive nor dispute: both facts would be lost."""
    if fact["state"] not in LIVE_STATES or has_expired(fact):
        reason = "expired" if fact["state"] in LIVE_STATES else fact["state"]
        cure = f"Use {fact['replaced_by']}, which replaced it." if fact["replaced_by"] else "Add it again first."
        raise invalid(field, f"names a fact that is {reason}. {cure}")


async def _settle(change: Change, loser: Row, state: str, *, survivor: Row, field: str) -> Row:
    # A repeat succeeds even if the survivor has been replaced since.
    if loser["replaced_by"] and loser["replaced_by"] in (survivor["id"], survivor["replaced_by"]):
        return survivor
    _require_live(survivor, field)
    if loser["state"] not in LIVE_STATES:
        return survivor
    if state == "retired" and loser["conflict_id"] and not has_expired(loser):
        # A duplicate makes the same claim, so the survivor takes its side in the conflict.
        await _dispute(change, survivor, loser)
    return await change.replace([loser], survivor, state)


async def _dispute(change: Change, new: Row, target: Row) -> str:
    _require_live(new, "newId")
    _require_live(target, "targetId")
    groups = [fact["conflict_id"] for fact in (target, new) if fact["conflict_id"]]
    group: str = groups[0] if groups else new_id("conflict")
    members = {fact["id"]: fact for fact in (new, target, *await change.tx.all(sql.members, conflict_ids=groups))}
    await change.set_state([f for f in members.values() if f["conflict_id"] != group], "disputed", conflict_id=group)
    return group


async def _promote(change: Change, members: Sequence[Row], winner_id: str) -> Row:
    by_id = {fact["id"]: fact for fact in members}
    if winner_id not in by_id:
        raise invalid("winner", f"must be one of this conflict's facts: {', '.join(list(by_id)[:20])}.")
    winner = by_id.pop(winner_id)
    _require_live(winner, "winner")
    return await change.replace(list(by_id.values()), winner, "archived")


async def _correct(change: Change, members: Sequence[Row], correction: str) -> Row:
    # They make room first, since the correction may repeat one of them.
    await change.set_state(members, "archived")
    kind, subject_id = _kind_and_subject(members)
    survivor, _ = await change.add(NewFact(content=correction, kind=kind, subject_id=subject_id))
    return await change.replace(members, survivor, "archived")


def _kind_and_subject(members: Sequence[Row]) -> tuple[str, str]:
    """A correction is a trait of the one contact that its facts are about. Of several, it is nobody's."""
    traits = {owner: fact for fact in members if (owner := owner_of_trait(fact))}
    if len(traits) == 1:
        [trait] = traits.values()
        return trait["kind"], trait["subject_id"]
    kinds = {fact["kind"] for fact in members}
    return kinds.pop() if len(kinds) == 1 and "persona" not in kinds else "fact", ""
