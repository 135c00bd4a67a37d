"""What 2,000 messages in the open conversation and 5,000 files add to a message in the browser page."""

import json
import os
from collections import defaultdict
from contextlib import ExitStack
from statistics import median

from playwright.sync_api import Page, expect

from benchmarks.following import write_notes
from benchmarks.harness import memorybot, scratch_home
from benchmarks.prose import Prose
from benchmarks.synthetic import SyntheticProvider
from tests.support.browser import chromium, enter, press, settled, tabs
from tests.support.chat import write
from tests.support.server import running

_MESSAGES = 2_000
_ASKED = 20  # of those exchanges are real turns, so that every answer in view has its sources
_ROUNDS = 21

# In the browser: when Enter was pressed, when the last run of the script began, and when that was drawn.
_CLOCK = """() => {
  const app = document.querySelector('[data-testid="stApp"]'), times = window.times = {};
  document.addEventListener("keydown", () => { times.enter = performance.now() }, true);
  let isResting = true;
  new MutationObserver(() => {
    if (isResting) times.began = performance.now();
    isResting = app.dataset.testScriptState === "notRunning";
    if (isResting) times.drawn = performance.now();
  }).observe(app, { attributeFilter: ["data-test-script-state"] });
}"""


def answer(prose: Prose) -> str:
    return f"{prose.paragraph(3)} [1]\n\n{prose.paragraph(2)} [2]"


def time_message(page: Page, provider: SyntheticProvider, prose: Prose) -> dict[str, float]:
    """Milliseconds for the rerun that draws a message's answer, and for all of the wait since Enter."""
    provider.say(f"{answer(prose)} {(end := prose.sentence())}")
    enter(page, prose.sentence())
    page.wait_for_timeout(2_000)  # looking for the answer meanwhile would take the browser's time
    settled(page, end)
    times = page.evaluate("window.times")
    return {"rerun": times["drawn"] - times["began"], "Enter to answer": times["drawn"] - times["enter"]}


def main() -> None:
    provider, prose = SyntheticProvider(), Prose()
    times: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    with scratch_home(**provider.settings, UPKEEP="off") as scratch, ExitStack() as stack:
        write_notes(scratch / "notes", prose)
        memorybot("add", "--follow", scratch / "notes")
        said = (
            {
                "conversation": "long",
                "role": role,
                "content": text,
                "time": f"2024-01-01T{number // 60:02}:{number % 60:02}",
            }
            for number in range(_MESSAGES // 2 - _ASKED)
            for role, text in (("user", prose.sentence()), ("assistant", prose.paragraph(5)))
        )
        memorybot("import", write(scratch / "history.jsonl", "\n".join(map(json.dumps, said))))
        provider.say(*(answer(prose) for _ in range(_ASKED)))
        memorybot(stdin="\n".join(["/resume 1", *(prose.sentence() for _ in range(_ASKED)), ""]))

        browser, pages = stack.enter_context(chromium()), {}
        for name, home in (("large", "home"), ("empty", "empty")):
            os.environ["MEMORYBOT_HOME"] = str(scratch / home)
            pages[name] = stack.enter_context(tabs(browser, stack.enter_context(running("web"))))()
            pages[name].evaluate(_CLOCK)
            time_message(pages[name], provider, prose)  # imports and indexes
        for text in ("5,000 sources", "Show earlier messages", "Sources ("):
            expect(pages["large"].get_by_text(text).first).to_be_attached()
        for _ in range(_ROUNDS):
            enter(pages["empty"], "/reset")  # so that it stays empty
            press(pages["empty"], "yes", until="What would you like to know?")
            for name, page in pages.items():
                for measure, milliseconds in time_message(page, provider, prose).items():
                    times[measure][name].append(milliseconds)
    for measure, by_home in times.items():
        large, empty = median(by_home["large"]), median(by_home["empty"])
        print(f"{measure}: large {large:.0f} ms, empty {empty:.0f} ms, ratio {large / empty:.2f}")


if __name__ == "__main__":
    main()
