"""Drives the page in real Chromium."""

import shutil
from contextlib import contextmanager

import httpx
from playwright.sync_api import expect, sync_playwright

from tests.support.chat import wait_until

QUIET = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"
WIDE, PHONE = {"width": 1100, "height": 900}, {"width": 390, "height": 800}
expect.set_options(timeout=20_000)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET.split())
        yield browser
        browser.close()


@contextmanager
def tabs(browser, url):
    """Gives a function that opens a tab. No tab may ask another address for anything, or have an error."""
    context, wrong = browser.new_context(viewport=WIDE), []

    def refuse(route):
        wrong.append(route.request.url)
        route.abort()

    def open_tab(size=WIDE):
        page = context.new_page()
        page.on("pageerror", lambda error: wrong.append(error.stack))
        page.set_viewport_size(size)
        page.goto(url)
        expect(page.locator(".status")).to_contain_text("Store", timeout=90_000)
        settled(page)
        return page

    context.route(lambda address: not address.startswith(url), refuse)
    wait_until(lambda: is_up(url))
    try:
        yield open_tab
    finally:
        context.close()
    assert not wrong, wrong


def is_up(url):
    try:
        return httpx.get(url).is_success
    except httpx.ConnectError:
        return False


def main(page):
    return page.locator(".stMain")


def side(page):
    return page.get_by_test_id("stSidebar")


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def enter(page, text):
    box = page.get_by_test_id("stChatInputTextArea")
    box.fill(text)
    box.press("Enter")


def see(page, text):
    expect(main(page)).to_contain_text(text)


def settled(page, text=""):
    """The text shows, and nothing runs any more."""
    see(page, text)
    expect(page.get_by_test_id("stBottom").get_by_role("button", name="Stop")).to_have_count(0)
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")
    expect(page.get_by_test_id("stException")).to_have_count(0)


def say(page, text, until):
    enter(page, text)
    settled(page, until)


def press(page, name, until):
    button(page, name).click()
    settled(page, until)


def upload(page, *paths, until=None):
    page.locator("input[type=file]").set_input_files(paths)
    if until:
        settled(page, until)
