"""What an export holds of facts and contacts, and how an import joins what is here."""

from recalld.v1.contacts_pb2 import AddContactRequest
from recalld.v1.memory_pb2 import AddFactRequest
from recalld_core.queries import Queries
from recalld_core.transfer.archive import Archive, Table

sql = Queries(__name__)

_SHARE_A_NAME = """
    old.profile_id = new.profile_id AND NOT new.is_self AND (old.id, new.id) IN (
        SELECT ours.contact_id, theirs.contact_id
        FROM contact_names AS ours JOIN new_contact_names AS theirs USING (name_key) WHERE ours.account_id = :account
    )
"""
_LIVE_TWINS = """
    md5(old.content) = md5(new.content) AND old.profile_id = new.profile_id AND old.subject_id = new.subject_id
    AND old.state IN ('active', 'disputed') AND new.state IN ('active', 'disputed')
"""

ARCHIVE = Archive(
    tables=[
        Table("contacts", "contact", same=_SHARE_A_NAME, written_by=AddContactRequest),
        Table("contact_names", parent=("contact_id", "contacts")),
        Table(
            "facts",
            "fact",
            same=_LIVE_TWINS,
            references=["replaced_by"],
            tasks=["index"],
            queued="state IN ('active', 'disputed')",
            written_by=AddFactRequest,
        ),
        Table("fact_versions", parent=("fact_id", "facts"), written_by=AddFactRequest),
        Table("fact_sources", parent=("fact_id", "facts")),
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
