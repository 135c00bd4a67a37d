import re
import threading

from playwright.sync_api import expect

from tests.conftest import HANDBOOK
from tests.support.browser import PHONE, button, enter, main, press, say, see, settled, side, upload
from tests.support.chat import files_holding, wait_until, write
from tests.support.provider import KEY, Refusal, Reply, call

LONG = "\n\n".join(f"Paragraph {number}." for number in range(40))


def test_the_first_screen_and_an_answer_that_outlasts_a_reload(page, provider, tmp_path, run):
    for text in ("What would you like to know?", "Upload a file", "The model that answers is gpt-"):
        see(page, text)
    upload(page, write(tmp_path / "green house.md", HANDBOOK), until="1 source added")
    see(page, "Ask about the 1 source")
    provider.say(Reply("Every **ninth** day [1].", stall=True))
    enter(page, "How do I water the orchids?")
    see(page, "Every ninth day")
    page.reload()
    see(page, "Every ninth day")
    provider.closing.set()
    settled(page, "[1] green house.md, Greenhouse > Watering")
    expect(page.locator("strong", has_text="ninth")).to_be_visible()
    expect(page.get_by_text("What would you like to know?")).to_have_count(0)
    assert "ninth" in run("search", "--memory", "orchids").stdout
    page.get_by_text("Daily logs").click()
    press(page, "Read", until="How do I water")
    expect(page.locator(".log blockquote strong", has_text="ninth")).to_be_visible()
    say(page, "/copy", until="copies the answer")
    expect(page.get_by_test_id("stCode")).to_contain_text("Every **ninth** day.")
    say(page, "/quit", until="press Ctrl-C")


def test_the_newest_answer_is_in_view_unless_the_reader_has_scrolled_up(page, provider):
    provider.say(f"{LONG}\n\nFirst end.", Reply(f"{LONG}\n\nSecond end.", stall=True))
    say(page, "Tell me much.", until="First end.")
    expect(page.get_by_text("First end.")).to_be_in_viewport()
    expect(page.get_by_test_id("stChatInputTextArea")).to_be_focused()

    def scroll_up():
        page.wait_for_timeout(500)
        page.mouse.move(700, 300)
        page.mouse.wheel(0, -10_000)
        expect(main(page).get_by_text("Tell me much.")).to_be_in_viewport()

    scroll_up()
    enter(page, "And more.")
    expect(page.get_by_text("Second end.")).to_be_in_viewport()
    scroll_up()
    provider.closing.set()
    settled(page)
    expect(main(page).get_by_text("Tell me much.")).to_be_in_viewport()
    page.reload()
    expect(page.get_by_text("Second end.")).to_be_in_viewport()


def test_lookups_show_as_they_happen_and_a_query_can_be_opened(page, provider, tmp_path):
    upload(page, write(tmp_path / "costs.csv", "item,cost\nrent,950\npower,80\n"), until="1 source added")
    provider.say(call("query_table", source="costs.csv", sql="SELECT sum(cost) FROM t"), Reply("", stall=True))
    enter(page, "Add up the costs.")
    see(page, "Querying costs.csv")
    wait_until(lambda: len(provider.chats) == 2)
    press(page, "Stop", until="Stopped.")
    provider.say(call("query_table", source="costs.csv", sql="SELECT sum(cost) FROM t"), "That is all.")
    press(page, "Try again", until="That is all.")
    expect(page.get_by_text("Querying costs.csv")).to_have_count(1)
    page.get_by_text("Sources (").click()
    page.get_by_role("button", name="costs.csv, query").click()
    expect(page.get_by_role("dialog")).to_contain_text("1030")


def test_an_index_is_shown_as_it_is_and_only_a_citation_is_a_button(page, provider, tmp_path):
    upload(page, write(tmp_path / "arrays.md", "Arrays count from zero."), until="1 source added")
    provider.say("So arr[1] is the second, as is `b[1]`. **Arrays count from zero.**[1]")
    say(page, "How do arrays count?", until="So arr[1] is the second, as is b[1]. Arrays count from zero.[1]")
    expect(page.locator("button.mark")).to_have_text(["[1]"])


def test_stop_ends_a_silent_model_and_a_retry_at_once(page, provider, tmp_path):
    upload(page, write(tmp_path / "handbook.md", HANDBOOK), until="1 source added")
    provider.say(Reply("Every ninth day [1], and", stall=True))
    enter(page, "When do I water the orchids?")
    see(page, "Every ninth day")
    press(page, "Stop", until="Cut off here.")
    expect(page.locator("button.chip")).to_contain_text("[1] handbook.md")

    provider.say(Reply("Quite another", stall=True))
    button(page, "Try again").click()
    see(page, "Quite another")
    press(page, "Stop", until="Stopped.")
    see(page, "Every ninth day [1], and")
    expect(page.get_by_text("Quite another")).to_have_count(0)

    provider.gate = lambda body: provider.closing.wait(120) and None
    enter(page, "Is anybody there?")
    wait_until(lambda: len(provider.chats) == 3)
    press(page, "Stop", until="Not answered.")
    see(page, "Is anybody there?")


def test_an_unanswered_message_stays_and_can_be_retried_or_forgotten(page, provider, shared):
    provider.say(Refusal(401), "Fine.", Refusal(401), "At last.")
    say(page, "Quillon is my password", until="Not answered.")
    say(page, "How are you today?", until="Fine.")
    page.reload()
    expect(page.get_by_test_id("stChatMessage").first).to_contain_text("Quillon is my passwordNot answered.")
    expect(button(page, "Try again")).to_have_count(0)
    say(page, "/forget quillon", until="for good?")
    press(page, "yes", until="Erased")
    expect(page.get_by_text("Quillon")).to_have_count(0)
    assert files_holding(shared.home, "quillon") == []

    say(page, "A long and careful message", until="Not answered.")
    press(page, "Try again", until="At last.")
    expect(page.get_by_text("A long and careful message")).to_have_count(1)
    expect(page.get_by_text("Not answered")).to_have_count(0)


def test_a_late_reply_or_a_near_miss_never_reaches_the_model(page, provider, shared):
    say(page, "Zebedee called.", until="Noted.")
    for near_miss in ("cancel", "yes please"):
        say(page, "/cc", until="Passages a turn")
        say(page, "/forget zebedee", until="for good?")
        say(page, near_miss, until="does not answer the question")
        expect(button(page, "yes")).to_be_visible()
    later = write(shared.home / "later", "")
    press(page, "yes", until="That question has lapsed")
    later.unlink()
    see(page, "Zebedee called.")
    assert len(provider.chats) == 1


def test_work_outlasts_clicks_messages_and_reloads(page, provider, tmp_path):
    go_on, vector = threading.Event(), provider.vector
    provider.vector = lambda text: go_on.wait(60) and vector(text)
    upload(page, *(write(tmp_path / f"{number}.txt", f"File number {number}.") for number in range(3)))
    expect(page.get_by_role("progressbar")).to_be_visible()
    provider.say(Refusal(401), "The whole answer.")
    for text in ("The first question", "The second question", "/cc"):
        enter(page, text)
        see(page, f"Waiting: {text}")
    page.reload()
    expect(page.get_by_role("progressbar")).to_be_visible()
    go_on.set()
    settled(page, "Passages a turn")
    for text in ("3 sources added", "The first questionNot answered.", "The second question", "The whole answer."):
        see(page, text)


def test_a_message_is_sent_once_although_a_frame_is_asked_for_before_the_browser_has_sent_it(page, provider):
    provider.say(Reply("Slowly", stall=True))
    enter(page, "The first question")
    see(page, "Slowly")
    page.evaluate("() => { const usual = setTimeout; setTimeout = (run, ms) => usual(run, ms || 600) }")  # a busy one
    enter(page, "The second question")
    see(page, "Waiting: The second question")
    page.wait_for_timeout(1_000)
    provider.closing.set()
    settled(page, "Noted.")
    assert len(provider.chats) == 2


def test_text_never_becomes_html_or_an_image(page, provider, tmp_path):
    address = f"{provider.url}/picture"
    hostile = f'<img src="{address}"> <marquee>b</marquee> ![c]({address}) ![d][e] :red[f] $g$ <button data-action="x">'
    markup = page.locator("img, marquee, .katex, a[href^=javascript], [data-action=x], [onclick]")
    name = "![x](x) <marquee>' onclick='a.txt"
    upload(page, write(tmp_path / name, f"Ferret {hostile}\n\n| a |\n|---|\n| {hostile} |"), until="1 source added")
    expect(side(page).get_by_text(name)).to_be_visible()
    say(page, f"/remember ferret {hostile}", until="Remembered.")
    provider.say(call("search", query=hostile), f"{hostile} [1]\n\n[e]: {address}\n\n[h](javascript:alert(1)) End.")
    say(page, f"Ferret {hostile}", until="Sources (")
    page.get_by_text("Facts", exact=True).click()
    expect(button(page, "Delete")).to_be_visible()
    page.get_by_text("Sources (").click()
    expect(page.locator(".preview").first).to_contain_text("<marquee>")
    page.locator("button.chip").click()
    expect(page.get_by_role("dialog").get_by_role("cell")).to_have_text(hostile)
    expect(markup).to_have_count(0)
    page.keyboard.press("Escape")
    for line, until in (("/logs", "store store"), ("/why", "In all")):
        say(page, line, until)
        expect(markup).to_have_count(0)
    upload(page, write(tmp_path / "keys.txt", f"Badger\x1b {KEY}"), until="1 source added")
    say(page, "/search badger", until="Badger [key]")


def test_on_a_phone_nothing_overflows_and_a_long_name_shows_its_start(page, open_tab, provider, tmp_path):
    name = f"Annual_report_{'very_long_' * 14}.md"
    upload(page, write(tmp_path / name, "Leeks did well."), until="1 source added")
    table = f"{'| A heading ' * 14}|\n{'|---' * 14}|\n{'| value ' * 14}|"
    provider.say(f"{table}\n\nLeeks [1] {'x' * 200}\n\n```\n{'code ' * 60}\n```")
    say(page, "How did the leeks do?", until="Sources (")
    say(page, "/sources", until="1 line")
    phone = open_tab(PHONE)
    for tab in (page, phone):
        expect(tab.locator(".wide")).to_have_count(2)
        assert main(tab).evaluate("main => main.scrollWidth <= main.clientWidth")
        for wide in tab.locator(".wide").all():
            assert wide.evaluate("box => { box.scrollLeft = 50; return box.scrollLeft }") == 50
        chip = tab.locator("button.chip")
        expect(chip).to_have_text(re.compile(rf"^\[1\] {name}"))
        assert 0 <= (box := chip.bounding_box())["x"] <= tab.viewport_size["width"] - box["width"]
    expect(side(page).get_by_text(name)).to_be_in_viewport(ratio=1)

    phone.get_by_test_id("stExpandSidebarButton").click()
    press(phone, "New conversation", until="What would you like to know?")
    expect(side(phone)).to_have_attribute("data-collapsed", "true")
