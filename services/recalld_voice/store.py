"""What the voice's tools share: the one way to write, and finding a group."""

from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager

from recalld.errors import not_found
from recalld_core.database import Database, Querier, Row, Transaction
from recalld_core.ids import normal_id
from recalld_core.queries import Queries
from recalld_core.text import caseless

sql = Queries(__name__)

# Writes are rare, and their checks (no cycle, no atom without a group, free names) span rows.
# So an account's writes take turns.
WRITE_LOCK = "voice"


@asynccontextmanager
async def writing(database: Database) -> AsyncIterator[Transaction]:
    async with database.transaction(lock=WRITE_LOCK) as tx:
        yield tx


async def find_group(db: Querier, reference: str) -> Row:
    """A group by id, slug or name."""
    group = await db.first(sql.group, id=normal_id(reference), key=caseless(reference))
    if group is None:
        raise not_found("atom group", reference, "list_atom_groups")
    return group


async def group_ids(db: Querier, references: Iterable[str]) -> list[str]:
    """In the order given, once each."""
    return list(dict.fromkeys([(await find_group(db, reference))["id"] for reference in references]))
