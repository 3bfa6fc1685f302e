"""What the dashboard is given, from a second gateway replica that this process plays."""

from contextlib import asynccontextmanager

from recalld_cli.local.launch import valkey_url
from recalld_core.caller import acting_as
from recalld_core.runtime import Runtime
from recalld_core.settings import Settings
from recalld_gateway.origin import Origin
from recalld_gateway.redis_link import RedisLink
from recalld_gateway.sessions.hooks import Hooks
from recalld_gateway.sessions.overview import live_sessions, preview_notice
from tests.hooks.support import add_rule, add_voice, cited, follow


@asynccontextmanager
async def replica(user):
    server = user.server
    key = server.home.service_key.read_text()
    settings = Settings(
        service_address=server.grpc, service_key=key, redis_url=valkey_url(server.home), notice_timeout=20
    )
    async with Runtime(settings) as runtime:
        redis = RedisLink(settings)
        runtime.push_async_callback(redis.close)
        origin = Origin(caller=await runtime.authenticator.owner_of(user.key))
        with acting_as(await origin.in_profile(runtime.peers, "project")):
            yield Hooks(runtime, redis)


async def test_a_live_session_shows_what_it_has_read(user, agent, session):
    rule = await add_rule(agent, "small-commits")
    await add_voice(agent)
    _, voice = await follow(await session.prompt(), agent)
    await session.subagent().notice("SubagentStart")

    async with replica(user) as hooks:
        [live] = await live_sessions(hooks)
        assert (live.id, live.profile, live.folder) == (session.fields["session_id"], "project", str(agent.folder))
        assert [reader.rules for reader in live.readers] == [{rule: 1}, {}]
        assert live.readers[0].voices == [({"direction": "agent_to_user", "act": "chat_reply"}, voice["version"])]
        await session.event("SessionEnd")
        assert await live_sessions(hooks) == []


async def test_a_preview_is_the_notice_of_a_new_session_and_records_nothing(user, agent, session):
    await add_rule(agent, "small-commits")
    await agent.remember("The staging database listens on port 6433.")
    prompt = "Which port does the staging database listen on?"

    async with replica(user) as hooks:
        previews = {await preview_notice(hooks, prompt) for _ in range(2)}
        assert await live_sessions(hooks) == []
    notice = await session.prompt(prompt)
    assert "6433" in notice
    assert previews == {notice.replace(cited(notice)[0][1]["deliveryToken"], "0" * 20)}
