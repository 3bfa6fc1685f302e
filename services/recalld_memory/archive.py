"""What an export holds of facts and contacts, and how an import joins what is here."""

from recalld.errors import quoted
from recalld.v1.contacts_pb2 import AddContactRequest
from recalld.v1.memory_pb2 import AddFactRequest
from recalld_core.database import Transaction
from recalld_core.queries import Queries
from recalld_core.text import folded
from recalld_core.transfer.archive import Archive, Table
from recalld_memory.subjects import OWN_NAME

sql = Queries(__name__)

_LIVE_TWINS = """
    md5(old.content) = md5(new.content) AND old.profile_id = new.profile_id AND old.subject_id = new.subject_id
    AND old.state IN ('active', 'disputed') AND new.state IN ('active', 'disputed')
"""


async def _match_contacts(tx: Transaction) -> list[str]:
    """Two contacts are one if either goes by the other's name. An alias that they only share stays where it is."""
    holders = {(row["profile_id"], row["name_key"]): row for row in await tx.all(sql.name_holders)}
    merged, renamed, notes = {}, [], []
    for contact in await tx.all(sql.unknown_contacts):
        name, aliases = contact["name"], contact["aliases"]
        keys = {one: (contact["profile_id"], folded(one)) for one in (name, *aliases)}
        taken = {one: holders[key] for one, key in keys.items() if key in holders}
        same = [holder for one, holder in taken.items() if one == name or folded(one) == folded(holder["name"])]
        if same and not contact["is_self"]:
            merged[contact["id"]] = same[0]["id"]
        elif taken:
            free = [alias for alias in aliases if alias not in taken]
            renamed.append({"id": contact["id"], "name": OWN_NAME if name in taken else name, "aliases": free})
            notes += [
                f"{quoted(one)} still means the contact {quoted(holder['name'])}, so {quoted(name)} came in without it."
                for one, holder in taken.items()
            ]
    await tx.run(sql.merge_contacts, in_file=list(merged), here=list(merged.values()))
    await tx.run(sql.rename_contacts, contacts=renamed)
    return notes


ARCHIVE = Archive(
    tables=[
        Table("contacts", "contact", match=_match_contacts, written_by=AddContactRequest),
        Table("contact_names", parent=("contact_id", "contacts")),
        Table(
            "facts",
            "fact",
            same=_LIVE_TWINS,
            prepare=[sql.retire_unsupported, sql.prolong_twins],
            references=["replaced_by"],
            tasks=["index"],
            queued="state IN ('active', 'disputed')",
            written_by=AddFactRequest,
        ),
        Table("fact_versions", parent=("fact_id", "facts"), written_by=AddFactRequest),
        # A document from the file may support a fact that is here.
        Table("fact_sources", parent=("fact_id", "facts"), grows=True),
        Table("former_sources", parent=("fact_id", "facts")),
    ],
    # The voice service takes its holds again for the registers that it imports.
    left_out=["contact_holds"],
    before=[sql.alias_own_contacts],
    after=[sql.free_lone_facts],
    faults={
        "`is_self` must be true exactly for the contact whose id follows from its profile's.": sql.false_selves,
        "`content` must not be blank.": sql.blank_facts,
    },
)
