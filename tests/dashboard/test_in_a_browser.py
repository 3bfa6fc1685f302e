"""In real Chromium. With SCREENSHOTS set to a folder, the tour leaves a picture of each page there."""

import os
import shutil
from pathlib import Path
from urllib.parse import parse_qsl

import pytest
from playwright.async_api import async_playwright, expect

from recalld_gateway.dashboard.edits import is_edited, with_line_breaks
from tests.dashboard.support import SCRIPT, pattern_of

pytestmark = pytest.mark.browser
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
async def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))))
    async with async_playwright() as playwright:
        yield await playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
async def page(browser, server, user, shop):
    """Signed in, on the inbox. An error in the console, which a breach of the CSP is, fails the test."""
    faults = []
    async with await browser.new_context(base_url=server.url, viewport={"width": 1280, "height": 800}) as context:
        context.set_default_timeout(60_000)
        page = await context.new_page()
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("request", lambda request: request.url.startswith(server.url) or faults.append(request.url))
        await page.goto("/")
        await page.get_by_label("Key").fill(user.key)
        await page.keyboard.press("Enter")
        await expect(page.get_by_role("heading", name="Inbox")).to_be_visible()
        yield page
    assert faults == []


async def go(page, *links):
    for link in links:
        await page.get_by_role("link", name=link).first.click()
        await page.wait_for_load_state()


async def press(page, button, outcome):
    await page.get_by_role("button", name=button).first.click()
    await expect(page.get_by_role("status")).to_contain_text(outcome)
    await page.wait_for_load_state()


async def test_the_inbox_is_settled_in_one_click_each(page, agent, shop):
    await press(page, "Approve", "Rule approved")
    [rule] = (await agent.read_rules(ids=[shop["proposal"]]))["rules"]
    assert (rule["status"], rule["confirmation"]) == ("active", "dashboard")

    await press(page, "Keep this one", "Conflict settled")
    states = [(await agent.fact_get(id=fact))["fact"]["state"] for fact in shop["disputed"]]
    assert sorted(states) == ["active", "archived"]
    await press(page, "Confirm", "Added to your voice")
    await expect(page.get_by_text("Nothing waits for you")).to_be_visible()


async def test_a_fact_is_found_by_typing_then_edited_and_restored(page, agent, shop):
    async def stored():
        fact = (await agent.fact_get(id=shop["fact"]))["fact"]
        return fact["content"], fact["state"]

    before = await stored()
    await go(page, "Memory")
    await page.keyboard.type("/sellable variant")
    await expect(page.locator("#results a").first).to_contain_text("A SKU is")
    await page.get_by_role("searchbox").fill("pgbouncer")
    await page.wait_for_url("**q=pgbouncer*")
    await go(page, "staging database")

    await page.get_by_role("textbox", name="Fact").fill("The staging database listens on port 7000, behind PgBouncer.")
    await press(page, "Save", "Saved")
    await expect(page.locator("ins").first).to_have_text("7000")
    await page.get_by_role("button", name="Restore this version").first.click()
    await expect(page.get_by_text("Version 4")).to_be_visible()
    await press(page, "Retire", "Retired")
    assert await stored() == (before[0], "retired")
    await press(page, "Restore", "Restored")
    assert await stored() == before


async def test_what_the_browser_rewrites_is_not_taken_for_an_edit(page, agent):
    fact = await agent.remember("Frozen\r\nfor\nthe\rsale.", expiresAt="2998-01-01")
    await go(page, "Memory", "Frozen for the sale")
    await page.get_by_label("Tags").fill("winter")
    async with page.expect_request(lambda request: request.method == "POST") as posted:
        await press(page, "Save", "Saved")
    form = dict(with_line_breaks(parse_qsl((await posted.value).post_data, keep_blank_values=True)))
    assert [name for name in form if f"{name}.shown" in form and is_edited(form, name)] == ["tags"]
    assert (await agent.fact_get(id=fact))["fact"]["content"] == "Frozen\r\nfor\nthe\rsale."


async def test_facts_are_retired_in_bulk(page, agent):
    await go(page, "Memory")
    await page.get_by_label("Select all").check()
    await press(page, "Retire selected", "Retired")
    assert (await agent.fact_list())["facts"] == []


async def test_the_chat_default_is_set(page, user):
    await go(page, "Profiles")
    await page.get_by_role("article").filter(has_text="thesis").get_by_role("button", name="Set as default").click()
    await expect(page.get_by_text("Default for chats", exact=True)).to_be_visible()
    assert (await (await user.chat()).refused("recall", query="anything"))["defaultProfile"] == "thesis"


async def test_a_script_in_a_fact_stays_text(page, agent):
    await agent.remember(SCRIPT)
    await go(page, "Memory")
    await page.get_by_role("searchbox").fill("alert")
    await page.wait_for_url("**q=alert*")
    await go(page, SCRIPT)
    await expect(page.get_by_role("textbox", name="Fact")).to_have_value(SCRIPT)
    await expect(page.locator("script")).to_have_count(1)


async def test_previews_follow_the_typing_and_save_nothing(page, agent):
    await go(page, "Rules", "No forced pushes")
    await page.get_by_role("textbox", name="Input").fill("git push --force")
    await page.keyboard.press("Enter")
    await expect(page.locator("#trial")).to_contain_text("It matches.")
    await page.get_by_role("button", name="Add a test").click()
    await page.get_by_role("textbox", name="Value").last.fill("Edit")
    await expect(page.locator("#trial")).to_contain_text("It does not match.")
    assert (await agent.read_rules())["rules"][0]["version"] == 2

    await go(page, "Voice")
    await page.get_by_role("combobox", name="Act").fill("commit_message")
    await page.get_by_label("Model").fill("claude-opus")
    await expect(page.locator("#resolved li").first).to_contain_text("An imperative subject")

    await go(page, "Sessions")
    await page.get_by_label("Prompt").fill("Which port does the staging database listen on?")
    await expect(page.locator("#notice")).to_contain_text("6433")


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (375, "dark")])
async def test_no_page_is_wider_than_the_screen(page, user, new_visitor, width, scheme):
    await page.set_viewport_size({"width": width, "height": 800})
    await page.emulate_media(color_scheme=scheme)
    pages = await (await new_visitor(user.key)).crawl()
    fullest = {pattern_of(path): path for path in sorted(pages, key=lambda path: len(pages[path].text))}
    for pattern, path in fullest.items():
        await page.goto(path)
        if folder := os.environ.get("SCREENSHOTS"):
            await page.screenshot(path=Path(folder, f"{scheme}-{pattern.replace('/', '-')}.png"), full_page=True)
        assert await page.evaluate("document.documentElement.scrollWidth") <= width, pattern
