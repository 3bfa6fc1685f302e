"""Whose word counts as a person's approval."""

from recalld.errors import Code, RecalldError
from recalld.v1 import rules_pb2 as pb
from recalld_core.caller import caller
from recalld_core.database import Database, Querier
from recalld_core.queries import Queries

sql = Queries(__name__)


class UnconfirmedError(RecalldError):
    def __init__(self, reason: str) -> None:
        super().__init__(Code.PERMISSION_DENIED, f"Nothing was changed. {reason}")
        self.reason = reason


async def confirmation_of(db: Querier, approval: pb.Approval) -> pb.Confirmation.ValueType:
    """How a change that takes a person was confirmed. Raises UnconfirmedError if it was not."""
    surface = caller().surface
    if approval.stage == pb.APPROVAL_STAGE_WITHHELD:
        raise UnconfirmedError("The user did not approve it. Do not try again unless they say so.")
    if surface == "dashboard":
        return pb.CONFIRMATION_DASHBOARD
    # Any other surface is named by the gateway, which alone can have asked.
    if approval.stage == pb.APPROVAL_STAGE_GIVEN and surface != "grpc":
        return pb.CONFIRMATION_CLIENT
    if not (await _settings(db)).allow_reported:
        raise UnconfirmedError(
            "This account takes approval only from a person, and this client cannot ask one."
            " Tell the user to do it in the dashboard: `recalld dashboard`."
        )
    return pb.CONFIRMATION_REPORTED


def check_shown(approval: pb.Approval, rule: pb.Rule) -> None:
    if approval.shown_version not in (0, rule.version) or approval.shown_id not in ("", rule.id):
        message = "The rule changed after the user saw it, so nothing was done. Read it again, then ask again."
        raise RecalldError(Code.VERSION_CONFLICT, message, version=rule.version)


async def _settings(db: Querier) -> pb.ApprovalSettings:
    row = await db.first(sql.settings)
    return pb.ApprovalSettings(allow_reported=row is None or row["allow_reported"])


class ApprovalSettings:
    def __init__(self, database: Database) -> None:
        self._db = database

    async def get_approval_settings(self, request: pb.GetApprovalSettingsRequest) -> pb.GetApprovalSettingsResponse:
        return pb.GetApprovalSettingsResponse(settings=await _settings(self._db))

    async def set_approval_settings(self, request: pb.SetApprovalSettingsRequest) -> pb.SetApprovalSettingsResponse:
        if caller().read_only:
            raise RecalldError(Code.PERMISSION_DENIED, "This key is read-only. Use another key to write.")
        await self._db.run(sql.set_settings, allow_reported=request.settings.allow_reported)
        return pb.SetApprovalSettingsResponse(settings=request.settings)
