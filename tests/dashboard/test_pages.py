import pytest

from recalld_gateway.dashboard.display import changes
from recalld_gateway.dashboard.pages import PAGES
from tests.dashboard.shop import fill
from tests.dashboard.support import SCRIPT, pattern_of
from tests.hooks.support import Session, add_rule, add_voice, follow


async def test_links_lead_to_every_page_and_stored_markup_stays_text_on_each(user, agent, new_visitor):
    await fill(user, agent, SCRIPT)
    visitor = await new_visitor(user.key)
    await visitor.do("access", "create_key", name=SCRIPT)
    pages = await visitor.crawl()
    assert set(map(pattern_of, pages)) == {page.path for page in PAGES}

    for path in ("memory?q=staging", "knowledge?q=canary"):
        pages[path] = await visitor.open(path + SCRIPT)
    pages["notice"] = await visitor.do("sessions", "preview", prompt=f"Which port has the staging database? {SCRIPT}")
    for path, page in pages.items():
        assert page.status == 200, (path, page.text)
        assert SCRIPT in page.text, path
        assert [element["src"] for tag, element in page.elements if tag == "script"] == [
            "/dashboard/static/dashboard.js"
        ]
        assert "<script>alert" not in page.response.text, path
        assert not [name for _, element in page.elements for name in element if name.startswith(("style", "on"))]
        assert page.response.headers["content-security-policy"].startswith("default-src 'none'; script-src 'self';")


@pytest.mark.parametrize("has_profile", [False, True])
async def test_an_empty_account_shows_every_section(user, agent, new_visitor, has_profile):
    if has_profile:
        await agent.create_profile(name="shop")
    visitor = await new_visitor(user.key)
    pages = await visitor.crawl()
    assert {path: page.text for path, page in pages.items() if page.status != 200} == {}
    assert "Nothing is remembered yet" in pages[f"{visitor.root}/memory"].text


async def test_another_accounts_profile_and_records_are_not_found(server, agent, visitor, new_user, new_visitor):
    fact = await agent.remember("The launch is on Friday.")
    stranger = await new_visitor((await new_user(server)).key)
    for path in (f"{visitor.root}/memory", f"memory/{fact}", f"graph/{fact}"):
        page = await stranger.open(path)
        assert (page.status, "Friday" in page.text) == (404, False)


async def test_a_bad_address_gets_a_message_and_never_a_fault(visitor):
    paths = [page.path.replace("{id}", bad) for page in PAGES for bad in ("nothing", "%00")]
    for path in paths:
        for query in ("", "?cursor=x&state=x&chunk=x&depth=99&status=x&done=x&tag=%00&act=%20!"):
            page = await visitor.open(path + query)
            assert page.status in (200, 400, 404), (path, query, page.text)
            assert page.status == 200 or 'role="alert"' in page.response.text


async def test_memory_is_searched_filtered_and_paged(agent, visitor):
    await agent.remember("Staging listens on port 6433.", tags=["ops, old"], status="plan")
    for number in range(51):
        await agent.remember(f"Invoice {number} is paid.")

    first = await visitor.open("memory")
    assert ("Invoice 50 " in first.text, "Staging" in first.text) == (True, False)
    assert "Staging" in (await visitor.follow(first, "cursor=")).text
    for query in ("tag=ops, old", "status=plan", "q=which port&status=plan"):
        text = (await visitor.open(f"memory?{query}")).text
        assert ("Staging" in text, "Invoice" in text) == (True, False), query


async def test_an_expired_fact_is_listed_apart(server, agent, visitor):
    fact = await agent.remember("Deploys are frozen.", expiresAt="2999-01-01")
    await agent.remember("Staging listens on port 6433.")
    async with server.postgres() as postgres:
        await postgres.execute("UPDATE recalld_memory.facts SET expires_at = now() WHERE id = $1", fact)
    for state, shown in (("active", (False, True)), ("expired", (True, False))):
        text = (await visitor.open(f"memory?state={state}")).text
        assert ("frozen" in text, "Staging" in text) == shown


def test_a_difference_marks_words_and_escapes_them():
    assert changes("port 6433 <b>", "port 5432 <b>") == "port <del>5432</del> <ins>6433</ins> &lt;b&gt;"
    assert changes("a <i>", "a") == "a <ins>&lt;i&gt;</ins>"
    assert changes("端口是六", "端口是五") == "端口是<del>五</del><ins>六</ins>"


async def test_a_session_shows_what_it_has_read_and_what_changed_since(user, agent, visitor):
    rule, atom = await add_rule(agent, "uv-only"), await add_voice(agent)
    notice = await Session(user.env, agent.folder).prompt()

    async def shown():
        return (await visitor.follow(await visitor.open("sessions"), "sessions/live")).text.partition("Main agent")[2]

    assert ("Unread" in await shown(), "Not fetched" in await shown()) == (True, True)
    await follow(notice, agent)
    assert (await shown()).count("Read") == 2
    await agent.update_rule(id=rule, text="Use uv.")
    await agent.update_voice_atom(id=atom, text="Be brief.")
    assert (await shown()).count("Changed since") == 2


async def test_the_previewed_notice_is_the_one_that_a_session_gets(user, agent, visitor):
    await agent.remember("The staging database listens on port 6433.")
    prompt = "Which port does the staging database listen on?"
    notice = await Session(user.env, agent.folder).prompt(prompt)
    assert "6433" in notice
    assert " ".join(notice.split()) in (await visitor.do("sessions", "preview", prompt=prompt)).text


async def test_the_voice_preview_follows_the_dials(agent, visitor):
    await add_voice(agent, atom="Use the imperative.", act="commit_message")
    assert "No atom applies" in (await visitor.open("voice")).text
    assert "Use the imperative." in (await visitor.open("voice?act=commit_message")).text
    assert "Nobody" in (await visitor.open("voice?act=&audience=Nobody")).text
