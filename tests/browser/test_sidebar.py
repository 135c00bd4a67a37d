import json
from datetime import datetime, timedelta

from playwright.sync_api import expect

from tests.support.browser import button, enter, main, press, say, see, settled, side, upload
from tests.support.chat import files_holding, write
from tests.support.provider import Reply, call


def test_a_new_store_has_the_name_that_was_typed_and_can_be_private(page, store):
    page.get_by_role("button", name="New store").click()
    page.get_by_label("Name of the new store").press_sequentially(f"{store}shop", delay=20)
    page.keyboard.press("Enter")
    settled(page, f"The current store is {store}shop.")
    expect(page.get_by_label("Name of the new store")).to_be_hidden()
    private = side(page).get_by_label("Private", exact=True)
    expect(private).not_to_be_checked()
    side(page).get_by_text("Private", exact=True).click()
    settled(page, f"Store {store}shop (private)")
    say(page, "/private off", until="is not private")
    expect(private).not_to_be_checked()
    page.get_by_role("combobox", name="Store").click()
    page.get_by_role("option", name=store, exact=True).click()
    settled(page, f"The current store is {store}.")
    expect(private).to_be_checked()


def test_settings_and_facts(page):
    page.get_by_text("Settings").click()
    for state in ("off", "on"):
        page.get_by_text("Window (/wm)").click()
        settled(page, f"Window memory is {state}.")
    page.get_by_label("Recall (/mc)").fill("5")
    page.get_by_label("Recall (/mc)").press("Enter")
    settled(page, "Recalled conversations a turn: 5.")
    say(page, "/cc 7", until="Passages a turn: 7.")
    expect(page.get_by_label("Passages (/cc)")).to_have_value("7")
    say(page, "/remember I keep bees", until="Remembered.")
    page.get_by_text("Facts", exact=True).click()
    press(page, "Delete", until="Deleted: I keep bees")
    expect(page.get_by_text("No facts yet")).to_be_visible()


def test_conversations_are_listed_and_go_back_to_their_first_message(page, provider, tmp_path, run, store):
    def line(day, number):
        time = datetime(2024, 3, day, 12) + timedelta(seconds=number)
        role = "assistant" if number % 2 else "user"
        return json.dumps(
            {"conversation": f"c{day}", "role": role, "content": f"Day {day}, line {number}.", "time": str(time)}
        )

    lines = [line(day, number) for day in range(1, 9) for number in range(140 if day == 1 else 2)]
    run("--store", store, "import", write(tmp_path / "history.jsonl", "\n".join(lines)))
    say(page, "About herons", until="Noted.")
    press(page, "New conversation", until="What would you like to know?")
    listed = page.get_by_role("navigation", name="Conversations")
    expect(listed).to_contain_text("TodayAbout herons8 March 2024Day 8, line 0.")
    button(listed, "Older conversations").click()
    button(listed, "Day 1, line 0.").click()
    expect(page.get_by_text("Day 1, line 139.")).to_be_in_viewport()
    for first_shown, messages in ((120, 120), (20, 140)):
        page.wait_for_timeout(500)
        page.mouse.move(700, 300)
        page.mouse.wheel(0, -50_000)
        button(page, "Show earlier messages").click()
        expect(page.get_by_test_id("stChatMessage")).to_have_count(messages)
        expect(page.get_by_text(f"Day 1, line {first_shown}.")).to_be_in_viewport()
    expect(button(page, "Show earlier messages")).to_have_count(0)
    say(page, "Go on from there", until="Noted.")
    assert "Day 1, line 139." in [message["content"] for message in provider.chats[-1]["messages"]]
    expect(listed).to_contain_text("TodayDay 1, line 0.About herons")


def test_a_tab_acts_on_the_store_and_the_conversation_that_it_shows(page, open_tab, provider, tmp_path, shared, store):
    say(page, "First in this tab", until="Noted.")
    other = open_tab()
    say(other, f"/ccs {store}x", until="The current store is")
    say(other, "/private on", until="is private")
    upload(page, write(tmp_path / "kestrel.md", "Kestrels hover."), until=f"Store {store}: 1 source added")
    assert files_holding(shared.home / "uploads", "kestrels") == [f"{store}/kestrel.md"]

    provider.say(Reply("Over there", stall=True), "Over here.")
    enter(other, "First in the other tab")
    see(other, "Over there")
    enter(page, "Second in this tab")
    see(page, "Busy in another conversation.")
    provider.closing.set()
    settled(page, "Over here.")
    assert "Kestrels" not in provider.prompt(-2)
    expect(page.locator(".said")).to_have_text(["First in this tab", "Second in this tab"])
    expect(other.locator(".said")).to_have_text(["First in the other tab"])

    say(page, f"/delete-store {store}x", until="Delete the store")
    press(page, "yes", until="Deleted")
    upload(other, write(tmp_path / "owl.md", "Owls hoot."), until="has been deleted, so nothing was done")
    assert files_holding(shared.home / "uploads", "owls hoot") == []


def test_a_reply_counts_only_for_the_question_that_its_tab_drew(page, open_tab, provider):
    say(page, "Zarquon called.", until="Noted.")
    other = open_tab()
    for reply in (button(page, "yes").click, lambda: enter(page, "yes")):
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
    press(page, "Send", until="The reply was not sent")
    assert len(provider.chats) == 2


def test_a_running_answer_loses_its_lookups_when_a_terminal_erases(page, provider, run):
    say(page, "My bank pin is xylo77", until="Noted.")
    press(page, "New conversation", until="new conversation")
    provider.say(call("recall", query="xylo77"), Reply("I found it.", stall=True))
    enter(page, "What is my bank pin?")
    see(page, "I found it.")
    expect(page.locator(".lookup")).to_contain_text("xylo77")
    run(stdin="/forget xylo77\n")
    expect(page.locator(".lookup")).to_have_count(0)
    provider.closing.set()
    settled(page, "I found it.")
    page.reload()
    settled(page, "I found it.")
    assert "xylo77" not in page.content()


def test_what_a_terminal_erases_or_sets_shows_after_a_click_or_a_reload(page, provider, run):
    for text in ("My bank pin is xylo77", "My bike pin is 4242"):
        say(page, text, until="Noted.")
        press(page, "New conversation", until="new conversation")
    say(page, "What is my bank pin, and my bike pin?", until="Sources (")
    expect(main(page).locator("button.item")).to_have_count(0)
    page.get_by_text("Sources (").click()
    expect(page.locator(".preview", has_text="xylo77")).to_be_visible()
    main(page).locator("button.item").first.click()
    expect(page.get_by_role("dialog")).to_contain_text("User: My b")
    page.keyboard.press("Escape")
    say(page, "/recall bank pin", until="[1] conversation")
    run(stdin="/forget xylo77\n/cc 5\n")
    page.get_by_text("Settings").click()
    expect(page.get_by_label("Passages (/cc)")).to_have_value("5")
    settled(page, "My bike pin is 4242")
    assert "xylo77" not in page.content()
    page.reload()
    page.get_by_text("Sources (").click()
    settled(page, "My bike pin is 4242")
    assert "xylo77" not in page.content()


def test_remove_and_private_do_not_follow_a_waiting_change_of_store(page, provider, tmp_path, store):
    path = write(tmp_path / "wren.md", "Wrens sing.")
    say(page, f"/add-docs {path}", until="1 source added")
    say(page, f"/ccs {store}y", until=f"The current store is {store}y.")
    say(page, "/private on", until="is private")
    say(page, f"/add-docs {path}", until="1 source added")
    provider.say(Reply("Slowly", stall=True))
    enter(page, "Take your time.")
    see(page, "Slowly")
    enter(page, f"/ccs {store}")
    see(page, "Waiting: /ccs")
    button(side(page), "Remove").click()
    see(page, "Waiting: Remove")
    side(page).get_by_text("Private", exact=True).click()
    see(page, "Waiting: /private off")
    provider.closing.set()
    settled(page, f"Store {store} (private)")
    expect(page.get_by_text(f"That click was for the store {store}y")).to_have_count(2)
    expect(side(page).get_by_text("wren.md")).to_be_visible()
