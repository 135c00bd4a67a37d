from contextlib import closing

from playwright.sync_api import expect

from tests.support.browser import button, main, press, say, settled, side, upload
from tests.support.chat import files_holding, write
from tests.support.site import Site


def listed(page):
    return side(page).locator(".files .row p")


def remove(page, name):
    button(side(page).locator(".row", has=page.get_by_text(name, exact=True)), "Remove").click()


def test_a_corrected_upload_replaces_the_old_one_or_stands_beside_it(page, provider, tmp_path, shared, store):
    def upload_price(price, until="Replace it with the upload, or keep both?"):
        upload(page, write(tmp_path / "prices.md", f"A ticket costs {price} euros."), until=until)

    expect(page.get_by_text("3MB per file")).to_be_visible()
    upload_price("twelve", until="1 source added")
    upload_price("twelve", until="already has prices.md")
    upload_price("thirteen")
    press(page, "cancel", until="Left out prices.md")
    upload_price("fourteen")
    press(page, "replace", until="1 source updated")
    say(page, "What does a ticket cost?", until="Noted.")
    assert [price in provider.prompt() for price in ("twelve", "thirteen", "fourteen")] == [False, False, True]
    upload_price("fifteen")
    press(page, "keep both", until="1 source added")
    expect(listed(page)).to_have_text(["prices (2).md", "prices.md"])
    assert files_holding(shared.home / "uploads" / store, "euros") == ["prices (2).md", "prices.md"]


def test_renaming_a_store_doubles_no_upload(page, tmp_path, store):
    upload(page, notes := write(tmp_path / "notes.md", "Herons nest in May."), until="1 source added")
    say(page, f"/rename-store {store}b", until=f"is now {store}b")
    expect(page.get_by_role("combobox", name="Store")).to_have_value(f"{store}b")
    upload(page, notes, until="1 source unchanged")
    upload(page, write(notes, "Herons nest in June."), until="keep both?")
    press(page, "replace", until="1 source updated")
    say(page, "/sync", until="Store")
    expect(listed(page)).to_have_text(["notes.md"])
    say(page, "/search herons", until="June")
    expect(main(page).get_by_text("Herons nest")).to_have_count(1)


def test_files_folders_and_links_are_listed_found_and_removed(page, tmp_path, store):
    for number in range(12):
        write(tmp_path / "field notes" / f"day {number}.md", f"Day {number} was wet.")
    say(page, f"/follow {tmp_path / 'field notes'}", until="12 sources added")
    with closing(Site({"/": "<p>High tide is at six.</p>"})) as site:
        page.get_by_label("Web page or YouTube link").fill(site.url)
        press(page, "Add link", until=f"Store {store}: 1 source added")
    expect(listed(page)).to_have_count(1 + 8)
    button(page, "More files").click()
    expect(listed(page)).to_have_count(1 + 13)
    page.get_by_label("Find a file").press_sequentially("day 11")
    expect(listed(page)).to_have_text(["field notes/", "day 11.md"])
    remove(page, "day 11.md")
    settled(page, "Removed")
    expect(side(page)).to_contain_text("0 of 12 sources")
    page.get_by_label("Find a file").fill("")
    expect(listed(page)).to_have_count(1 + 12)
    remove(page, "field notes/")
    settled(page, "and remove 11 sources?")
    press(page, "yes", until="No longer following")
    expect(listed(page)).to_contain_text([site.url])
    expect(listed(page)).to_have_count(1)
    assert len(list((tmp_path / "field notes").iterdir())) == 12
