"""Whom a fact is about: finding a contact, and the user's own.

The user's own contact has an id that follows from the profile's, and gets its row on the first write
that needs one. So reading it writes nothing.
"""

from collections.abc import Collection

from recalld.errors import Code, RecalldError, quoted
from recalld.v1.contacts_pb2 import PersonaSummary
from recalld_core.caller import caller
from recalld_core.database import Querier, Row, Transaction
from recalld_core.ids import normal_id
from recalld_core.limits import STALE_AFTER_CHANGES
from recalld_core.queries import Queries
from recalld_core.text import folded, nearest

sql = Queries(__name__)

OWN_NAME = "me"
# These always mean the user, whatever their contact is called.
OWN_NAME_KEYS = frozenset({OWN_NAME, "self", "user"})


def own_contact_id(profile_id: str | None = None) -> str:
    return f"contact_{(profile_id or caller().profile_id).removeprefix('profile_') or 'self'}"


def owner_of_trait(fact: Row) -> str | None:
    """The id of the contact that a fact is a trait of, if it is one."""
    return fact["subject_id"] or (own_contact_id(fact["profile_id"]) if fact["kind"] == "persona" else None)


async def ensure_own_contact(tx: Transaction) -> None:
    await tx.run(sql.ensure_own_contact, id=own_contact_id(), name=OWN_NAME)


async def lookup_contact(db: Querier, reference: str) -> Row | None:
    """A contact by name, alias or id. An empty reference means the user."""
    own_id, name_key = own_contact_id(), folded(reference)
    is_own = not name_key or name_key in OWN_NAME_KEYS or normal_id(reference) == own_id
    contact = await db.first(sql.contact, id=own_id if is_own else normal_id(reference), name_key=name_key)
    if contact is None and is_own:
        return await db.one(sql.blank_own_contact, id=own_id, name=OWN_NAME)
    return contact


async def find_contact(db: Querier, reference: str) -> Row:
    contact = await lookup_contact(db, reference)
    if contact is None:
        names = nearest(reference, await db.column(sql.names))
        hint = f"The nearest are {', '.join(map(quoted, names))}. Use one, or add" if names else "Add"
        message = f"There is no contact {quoted(reference)}. {hint} it with add_persona_subject."
        raise RecalldError(Code.CONTACT_NOT_FOUND, message, nearest=names)
    return contact


async def subject_id(db: Querier, reference: str) -> str:
    """The id to store for a fact's `subject` argument: empty for none."""
    return str((await find_contact(db, reference))["id"]) if reference.strip() else ""


async def contact_names(db: Querier, ids: Collection[str]) -> dict[str, str]:
    return {row["id"]: row["name"] for row in await db.all(sql.names_by_id, ids=list(ids))} if ids else {}


def persona_summary(contact: Row) -> PersonaSummary:
    changes = contact["changes_since_summary"]
    return PersonaSummary(subject=contact["name"], changes_since_summary=changes, stale=changes >= STALE_AFTER_CHANGES)
