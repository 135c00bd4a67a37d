"""Each of these starts servers of its own."""

from playwright.sync_api import expect

from tests.support.browser import button, press, say, see, settled, tabs, upload
from tests.support.chat import write
from tests.support.pdfs import draw_pdf, put, saved
from tests.support.server import running


def lease(*pages):
    return saved(draw_pdf(*(put(72, 80, text) for text in pages)))


def test_after_a_restart_a_source_opens_in_its_surroundings_and_as_a_picture(browser, provider, tmp_path, home):
    pages = "The flat is let from March.", "Deposit: three months.", "A cat may be kept."
    with running("web") as url, tabs(browser, url) as open_tab:
        page = open_tab()
        upload(page, write(tmp_path / "lease.pdf", lease(*pages)), until="1 source added")
        provider.say("Three months [1].")
        say(page, "Deposit: how many months?", until="Sources (")
    with running("web") as url, tabs(browser, url) as open_tab:
        page = open_tab()
        panel = page.get_by_role("dialog")

        def open_source(name):
            page.keyboard.press("Escape")
            expect(panel).to_have_count(0)
            settled(page)
            button(page, name).first.click()

        open_source("[1] lease.pdf, page 2")
        expect(panel.locator(".passage")).to_have_text(pages[1])
        expect(panel.locator(".around")).to_have_text([pages[0], pages[2]])
        expect(panel.get_by_text("Page 2", exact=True)).to_be_visible()
        page.wait_for_function("document.querySelector('[role=dialog] img')?.naturalHeight > 1000")

        write(home / "uploads" / "default" / "lease.pdf", lease("Something else."))
        open_source("[1]")
        expect(panel).to_contain_text("since the file has changed")
        expect(panel.locator("img")).to_have_count(0)
        page.keyboard.press("Escape")
        press(page, "Remove", until="Removed")
        open_source("[1]")
        expect(panel).to_contain_text("not in the store any more")


def test_with_no_key_ollama_is_offered_and_the_small_model_is_marked(browser, no_key, provider, handbook, monkeypatch):
    monkeypatch.setenv("MODEL", "HuggingFaceTB/SmolLM2-135M-Instruct")
    monkeypatch.setenv("MAX_ANSWER_TOKENS", "8")
    provider.tags = {"models": [{"name": "qwen3:8b"}]}
    with running("web") as url, tabs(browser, url) as open_tab:
        page = open_tab()
        settled(page, "Use its qwen3:8b")
        press(page, "no", until="The small model stays")
        press(page, "Connect a better model", until="Which provider?")
        say(page, "When do I water the orchids?", until="Best passage")
        page.reload()
        see(page, "Unchecked: the small model")
        expect(page.locator("blockquote")).to_contain_text("every ninth day, with rain water")
        expect(page.get_by_text("Sources (")).to_have_count(0)


def test_a_source_takes_no_click_until_the_page_can_report_it(browser, provider, handbook):
    provider.say("Every ninth day [1].")
    with running("web") as url, tabs(browser, url) as open_tab:
        page, held = open_tab(), []
        say(page, "When do I water the orchids?", until="Sources (")
        page.route("**/BidiComponent*.js", lambda route: held.append(route))  # Streamlit fetches it last
        page.reload()
        settled(page, "Every ninth day")
        assert held
        expect(button(page, "[1]")).to_have_css("pointer-events", "none")
        held.pop().continue_()
        button(page, "[1]").click()
        expect(page.get_by_role("dialog")).to_contain_text("with rain water")
