"""Record uses of skills and commands, and the tool calls that follow them, from hook events."""

from recalld.v1.assets_pb2 import ASSET_KIND_COMMAND, ASSET_KIND_SKILL
from recalld.v1.runs_pb2 import RecordRunStepRequest, StartRunRequest
from recalld_core.peers import Peers
from recalld_gateway.origin import Origin
from recalld_gateway.sessions.events import Event

# What best stands for a call's input. The rest may be a whole file.
_TELLING_ARGUMENTS = ("command", "file_path", "notebook_path", "pattern", "path", "url", "query", "description")
_LONGEST_INPUT = 20_000


def asset_used(event: Event) -> StartRunRequest | None:
    if event.name == "UserPromptExpansion" and event.command:
        return StartRunRequest(name=event.command, kind=ASSET_KIND_COMMAND, trigger_id=event.prompt_id)
    if event.tool == "Skill" and (name := event.argument("skill")[:200]):
        return StartRunRequest(name=name, kind=ASSET_KIND_SKILL, trigger_id=event.tool_use_id)
    return None


async def start_run(peers: Peers, origin: Origin, use: StartRunRequest) -> None:
    await origin.act(peers, await origin.in_profile(peers), lambda: peers.topics.StartRun(use))


async def record_step(peers: Peers, event: Event, *, failed: bool) -> None:
    if not (event.session_id and event.tool) or event.tool == "Skill":
        return
    telling = next(filter(None, map(event.argument, _TELLING_ARGUMENTS)), "")[:_LONGEST_INPUT].replace("\0", " ")
    step = RecordRunStepRequest(tool=event.tool, input=telling, tool_use_id=event.tool_use_id, failed=failed)
    await peers.topics.RecordRunStep(step)
