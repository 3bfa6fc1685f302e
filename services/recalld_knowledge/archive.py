"""What an export holds of documents, and how an import joins what is here."""

from recalld.v1.knowledge_pb2 import AddDocumentRequest
from recalld_core.contract import limit_of
from recalld_core.queries import Queries
from recalld_core.redaction import MASK
from recalld_core.transfer.archive import Archive, Table
from recalld_knowledge.sections import MAX_SECTIONS

sql = Queries(__name__)

_MAX_BYTES = limit_of(AddDocumentRequest, "content")

ARCHIVE = Archive(
    tables=[
        Table(
            "documents",
            "doc",
            same="old.profile_id = new.profile_id AND old.source = new.source AND new.source <> ''",
            prepare=[sql.alias_other_texts],
            written_by=AddDocumentRequest,
        ),
        Table(
            "sections", "sec", parent=("document_id", "documents"), tasks=["keywords", "embedding"], queued="searchable"
        ),
    ],
    left_out=["owed_facts"],
    faults={
        "The document's sections do not add up to its `chunk_count` and `characters`.": sql.incomplete_documents,
        f"The document is over the limit of {_MAX_BYTES:,} bytes or {MAX_SECTIONS:,} sections.": sql.large_documents,
    },
    fault_values={"bytes": _MAX_BYTES, "sections": MAX_SECTIONS, "mask": MASK.pattern},
)
