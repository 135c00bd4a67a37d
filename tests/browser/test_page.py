"""The page in real Chromium. `.ci/run` installs that and runs these; plain `pytest` leaves them out."""

import shutil
import threading
from contextlib import closing

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.conftest import HANDBOOK
from tests.support.chat import files_holding, wait_until, write
from tests.support.provider import KEY, Refusal, Reply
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
def open_tab(monkeypatch):
    monkeypatch.setenv("MAX_FILE_MB", "3")
    with running("web") as url, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET.split())
        context = browser.new_context(viewport={"width": 1100, "height": 900})
        foreign = []
        context.route(lambda address: not address.startswith(url), lambda route: (foreign.append(route), route.abort()))
        wait_until(lambda: is_up(url))

        def open_tab():
            page = context.new_page()
            page.goto(url)
            expect(page.get_by_role("button", name="New conversation")).to_be_visible()
            return page

        yield open_tab
        browser.close()
    assert [route.request.url for route in foreign] == []


@pytest.fixture
def page(open_tab):
    return open_tab()


def enter(page, text):
    box = page.get_by_test_id("stChatInputTextArea")
    box.fill(text)
    box.press("Enter")


def see(page, text):
    expect(page.get_by_test_id("stMain").or_(page.get_by_test_id("stAppScrollToBottomContainer"))).to_contain_text(text)


def settled(page, text):
    """The text shows, and nothing runs any more."""
    see(page, text)
    expect(page.get_by_role("button", name="Stop")).to_have_count(0)
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")


def say(page, text, until):
    enter(page, text)
    settled(page, until)


def upload(page, *paths):
    page.locator("input[type=file]").set_input_files(paths)


def test_upload_ask_see_the_source_and_reload(page, provider, tmp_path, home, run):
    page.locator("input[type=file]").set_input_files(write(tmp_path / "green house.md", HANDBOOK))
    expect(page.get_by_text("1 source added")).to_be_visible()
    provider.say(Reply("Every **ninth** day [1].", stall=True))
    enter(page, "How do I water the orchids?")
    see(page, "Every ninth day")
    page.reload()
    see(page, "Every ninth day")
    provider.closing.set()
    for _ in range(2):
        page.get_by_text("Sources (").click()
        expect(page.get_by_text("green house.md, Greenhouse > Watering")).to_be_visible()
        expect(page.locator("strong", has_text="ninth")).to_be_visible()
        page.reload()
    assert "ninth" in run("search", "--memory", "orchids").stdout
    page.get_by_text("Daily logs").click()
    page.get_by_role("button", name="Read").click()
    expect(page.get_by_role("heading", name="store default")).to_be_visible()
    expect(page.locator("blockquote strong")).to_have_text("ninth")

    upload(page, write(tmp_path / "other" / "green house.md", "Feed the ferns in May."))
    settled(page, "This one is kept as green house (2).md.")
    upload(page, tmp_path / "other" / "green house.md")
    settled(page, "is kept once, as green house (2).md.")
    assert files_holding(home / "uploads", "orchids") == ["default/green house.md"]
    assert files_holding(home / "uploads", "ferns") == ["default/green house (2).md"]
    say(page, "/search orchids ferns", until="Feed the ferns")
    expect(page.get_by_text("Water the orchids every").last).to_be_visible()
    expect(page.get_by_text("3MB per file")).to_be_visible()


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
    say(page, "/quit", until="press Ctrl-C")


def test_text_never_becomes_html_or_an_image(page, provider, tmp_path):
    hostile = '<img src="http://127.0.0.1:9/a"> <marquee>b</marquee> ![c](http://127.0.0.1:9/c) ![d][e] :red[f] $g$'
    page.locator("input[type=file]").set_input_files(write(tmp_path / "![x](x) <marquee>.txt", f"Ferret {hostile}"))
    expect(page.get_by_text("1 source added")).to_be_visible()
    say(page, f"/remember ferret {hostile}", until="Remembered.")
    provider.say(f"{hostile}\n\n[e]: http://127.0.0.1:9/e\n\n[h](javascript:alert(1)) End.")
    say(page, f"Ferret {hostile}", until="Sources (")
    page.get_by_text("Sources (").click()
    page.get_by_text("Facts").click()
    say(page, "/logs", until="store default")
    expect(page.locator("img, marquee, .katex, a[href^=javascript]")).to_have_count(0)
    say(page, "/why", until="In all")
    expect(page.get_by_text("<marquee>b</marquee>").first).to_be_visible()
    expect(page.locator("img, marquee, .katex, a[href^=javascript]")).to_have_count(0)
    upload(page, write(tmp_path / "keys.txt", f"Badger\x1b {KEY}"))
    settled(page, "1 source added")
    say(page, "/search badger", until="Badger [key]")


def test_a_reply_counts_only_for_the_question_that_its_tab_drew(page, open_tab, provider):
    say(page, "Zarquon called.", until="Noted.")
    other = open_tab()
    for reply in (page.get_by_role("button", name="yes").click, lambda: enter(page, "yes")):
        say(page, "/forget zarquon", until="for good?")
        say(other, "/reset", until="in all stores")
        reply()
        settled(page, '"yes" was not sent')
        see(page, "Zarquon called.")
        say(other, "/cc", until="Passages a turn")
    say(other, "/reset", until="in all stores")
    provider.say("Yes to what?")
    say(page, "yes", until="Yes to what?")  # this tab shows no question, so it is a message
    see(page, "Zarquon called.")

    say(page, "/setup openai", until="Key")
    say(other, "/cc", until="Passages a turn")
    page.get_by_label("Key", exact=True).fill("hunter2 too late")
    page.get_by_role("button", name="Send", exact=True).click()
    settled(page, "The reply was not sent")
    assert len(provider.chats) == 2


def test_work_outlasts_clicks_messages_and_reloads_until_it_is_stopped(page, provider, tmp_path):
    go_on, vector = threading.Event(), provider.vector
    provider.vector = lambda text: go_on.wait(60) and vector(text)
    provider.gate = lambda body: go_on.wait(60) and None
    upload(page, *(write(tmp_path / f"{number}.txt", f"File number {number}.") for number in range(3)))
    expect(page.get_by_role("progressbar")).to_be_visible()
    provider.say(Refusal(401), "The whole answer.")
    for text in ("The first question", "The second question"):
        enter(page, text)
        see(page, f"Waiting: {text}")
    page.get_by_text("Window (/wm)").click()
    see(page, "Waiting: /wm off")
    page.reload()
    expect(page.get_by_role("progressbar")).to_be_visible()
    go_on.set()
    settled(page, "Window memory is off.")
    for text in ("3 sources added", "Not answered: The first question", "The second question", "The whole answer."):
        see(page, text)

    go_on.clear()
    provider.vector = vector
    provider.say("Begun but never finished.")
    enter(page, "The third question")
    see(page, "Asking")
    page.get_by_role("button", name="Stop").click()
    see(page, "Stopping...")
    go_on.set()
    settled(page, "Cut off here.")
    expect(page.get_by_text("never finished")).to_have_count(0)

    provider.say(Refusal(401), "At last.")
    say(page, "A long and careful message", until="/retry sends it again")
    see(page, "A long and careful message")
    say(page, "/retry", until="At last.")
    expect(page.get_by_text("Not answered")).to_have_count(0)


def test_what_a_terminal_erases_or_sets_shows_after_a_reload(page, provider, run):
    provider.say("Kept.", "Kept too.", "You told me.")
    say(page, "My bank pin is zarquon77", until="Kept.")
    say(page, "/new", until="new conversation")
    say(page, "My bike pin is 4242", until="Kept too.")
    say(page, "/new", until="new conversation")
    say(page, "What is my bank pin, and my bike pin?", until="Sources (")
    say(page, "/reset", until="for good")
    say(page, "no", until="Nothing was changed.")
    page.get_by_text("Sources (").click()
    see(page, "zarquon77")
    enter(page, "/recall bank pin")
    expect(page.get_by_text("zarquon77")).to_have_count(2)
    run(stdin="/forget zarquon77\n/cc 2\n")
    page.reload()
    page.get_by_text("Sources (").click()
    settled(page, "My bike pin is 4242")
    expect(page.get_by_text("zarquon77")).to_have_count(0)
    expect(page.get_by_label("Passages (/cc)")).to_have_value("2")


def test_with_no_key_ollama_is_offered_and_the_small_model_is_marked(no_key, provider, handbook, monkeypatch, request):
    monkeypatch.setenv("MODEL", "HuggingFaceTB/SmolLM2-135M-Instruct")
    monkeypatch.setenv("MAX_ANSWER_TOKENS", "8")
    provider.tags = {"models": [{"name": "qwen3:8b"}]}
    page = request.getfixturevalue("page")
    settled(page, "Use its qwen3:8b")
    page.get_by_role("button", name="no", exact=True).click()
    settled(page, "The small model stays")
    say(page, "When do I water the orchids?", until="Best passage")
    page.reload()
    see(page, "Unchecked: the small model")
    expect(page.locator("blockquote")).to_contain_text("every ninth day, with rain water")
    expect(page.get_by_text("Sources (")).to_have_count(0)


def test_copy_shows_the_answer_in_a_box(page, provider):
    provider.say("Every **ninth** day.")
    say(page, "When?", until="ninth")
    say(page, "/copy", until="copies the answer")
    expect(page.get_by_test_id("stCode")).to_contain_text("Every **ninth** day.")
