"""The dashboard while one service is away."""

import pytest

from tests.support.replicas import process_of


@pytest.fixture
def server(own_server):
    return own_server(split=True, RECALLD_CALL_TIMEOUT="10").up()


async def test_the_inbox_shows_what_it_can_and_says_what_it_cannot(server, agent, visitor):
    await agent.propose_rule(text="Never force-push.")
    voice = process_of(server, "voice")
    voice.suspend()
    try:
        page = await visitor.open("inbox")
        assert "Guesses at your voice cannot be loaded" in page.text
        settled = await visitor.do(page, "approve_rule")
    finally:
        voice.resume()
    assert "Rule approved" in settled.text
    assert "Nothing waits for you" not in settled.text
