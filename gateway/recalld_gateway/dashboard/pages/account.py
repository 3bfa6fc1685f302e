"""What belongs to the whole account: profiles and routes, keys, connected apps, and whose approval counts."""

from starlette.datastructures import QueryParams

from recalld_gateway.dashboard.area import Area
from recalld_gateway.dashboard.forms import Action
from recalld_gateway.dashboard.visit import Json, Visit, together


def _approval_settings(form: QueryParams) -> Json:
    return {"settings": {"allowReported": form.get("allowReported", "")}}


area = Area(
    {
        "create_profile": Action("CreateProfile", "Profile created."),
        "set_route": Action("SetRoute", "Sessions launched in that folder now use the profile."),
        "unset_route": Action("UnsetRoute", "Route removed. No record was deleted."),
        "set_chat_default": Action("SetChatDefault", "The default for chats is changed."),
        "create_key": Action("CreateKey", "Key created.", shows_result=True),
        "revoke_key": Action("RevokeKey", "Key revoked."),
        "revoke_grant": Action("RevokeGrant", "App disconnected."),
        "set_approval": Action("SetApprovalSettings", "Saved.", more=_approval_settings),
    }
)


@area.page("profiles", "account/profiles.html")
async def profiles(visit: Visit) -> Json:
    return {"found": await visit.page("ListProfiles")}


@area.page("access", "account/access.html")
async def access(visit: Visit) -> Json:
    return await together(
        issued=visit.read("ListKeys"), connected=visit.read("ListGrants"), approval=visit.read("GetApprovalSettings")
    )
