"""The page in real Chromium. `.ci/run` installs that and runs these; plain `pytest` leaves them out."""

import shutil
from contextlib import closing

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.conftest import HANDBOOK
from tests.support.chat import files_holding, wait_until, write
from tests.support.provider import Reply
from tests.support.server import running
from tests.support.site import Site

QUIET = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"
expect.set_options(timeout=20_000)


def is_up(url):
    try:
        return httpx.get(url).is_success
    except httpx.ConnectError:
        return False


@pytest.fixture
def page():
    with running("web") as url, sync_playwright() as playwright:
        wait_until(lambda: is_up(url))
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET.split())
        page = browser.new_page(viewport={"width": 1100, "height": 900})
        foreign = []
        page.route(lambda address: not address.startswith(url), lambda route: (foreign.append(route), route.abort()))
        page.goto(url)
        expect(page.get_by_role("button", name="New conversation")).to_be_visible()
        yield page
        browser.close()
    assert [route.request.url for route in foreign] == []


def say(page, text, until):
    box = page.get_by_test_id("stChatInputTextArea")
    box.fill(text)
    box.press("Enter")
    expect(page.get_by_text(until).last).to_be_visible()


def test_upload_ask_see_the_source_and_reload(page, provider, tmp_path, run):
    page.locator("input[type=file]").set_input_files(write(tmp_path / "green house.md", HANDBOOK))
    expect(page.get_by_text("1 source added")).to_be_visible()
    provider.say(Reply("Every **ninth** day [1].", stall=True))
    say(page, "How do I water the orchids?", until="Every")
    provider.closing.set()
    for _ in range(2):
        page.get_by_text("Sources (").click()
        expect(page.get_by_text("green house.md, Greenhouse > Watering")).to_be_visible()
        expect(page.locator("strong", has_text="ninth")).to_be_visible()
        page.reload()
    assert "ninth" in run("search", "--memory", "orchids").stdout
    page.get_by_text("Daily logs").click()
    page.get_by_role("button", name="Read").click()
    expect(page.get_by_text("store default")).to_be_visible()


def test_controls_facts_links_and_dialogs(page, provider, home):
    page.get_by_text("Window (/wm)").click()
    expect(page.get_by_text("Window memory is off.")).to_be_visible()
    page.get_by_label("Recall (/mc)").fill("2")
    page.get_by_label("Recall (/mc)").press("Enter")
    expect(page.get_by_text("Recalled conversations a turn: 2.")).to_be_visible()
    say(page, "/cc 3", until="Passages a turn: 3.")
    expect(page.get_by_label("Passages (/cc)")).to_have_value("3")
    page.get_by_role("combobox", name="Store").fill("boat")
    page.keyboard.press("Enter")
    expect(page.get_by_text("The current store is boat.")).to_be_visible()
    with closing(Site({"/": "<p>High tide is at six.</p>"})) as site:
        page.get_by_label("Web page or YouTube link").fill(site.url)
        page.get_by_role("button", name="Add link").click()
        expect(page.get_by_text("Store boat: 1 source added")).to_be_visible()
    say(page, "/remember I keep bees", until="Remembered.")
    page.get_by_text("Facts").click()
    page.get_by_role("button", name="Delete").click()
    expect(page.get_by_text("No facts yet")).to_be_visible()
    say(page, "Zarquon called.", until="Noted.")
    say(page, "/forget zarquon", until="for good?")
    page.get_by_role("button", name="yes").click()
    expect(page.get_by_text("Erased 1 exchange")).to_be_visible()
    expect(page.get_by_text("Zarquon")).to_have_count(0)
    assert files_holding(home, "zarquon") == []


def test_text_never_becomes_html_or_an_image(page, provider, tmp_path):
    hostile = '<img src="http://127.0.0.1:9/a"> <marquee>b</marquee> ![c](http://127.0.0.1:9/c) ![d][e] :red[f] $g$'
    page.locator("input[type=file]").set_input_files(write(tmp_path / "![x](x) <marquee>.txt", f"Ferret {hostile}"))
    expect(page.get_by_text("1 source added")).to_be_visible()
    say(page, f"/remember ferret {hostile}", until="Remembered.")
    provider.say(f"{hostile}\n\n[e]: http://127.0.0.1:9/e\n\n[h](javascript:alert(1)) End.")
    say(page, f"Ferret {hostile}", until="Sources (")
    page.get_by_text("Sources (").click()
    page.get_by_text("Facts").click()
    say(page, "/why", until="In all")
    expect(page.get_by_text("<marquee>b</marquee>").first).to_be_visible()
    expect(page.locator("img, marquee, .katex, a[href^=javascript]")).to_have_count(0)
