import json

from benchmarks.tour import MAKING, skill_use


async def make_one_of_everything(user, agent, text, n="1"):
    """Fill the agent's profile, and return the values that the tour's other calls need."""
    values = {"n": n, "text": text}
    for call in MAKING:
        values |= call.kept(await agent.call(call.tool, **call.arguments(values)))
    user.server.run("hook", input=json.dumps(skill_use(str(agent.folder), n)), env=user.env, cwd=agent.folder)
    [run] = (await agent.list_runs(assetId=values["asset"]))["runs"]
    return values | {"run": run["id"]}
