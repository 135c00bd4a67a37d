import pytest

from memorybot.ingest import markup
from memorybot.ingest.markup.clutter import hide_clutter

SENTENCE = "The ferry leaves the north quay at seven, and is back before the tide has turned again."
TEXT = f"<p>{SENTENCE}</p>" * 5
LINKS = "<ul>" + "<li><a href=/x>CLUTTER and more of it</a>" * 4 + "</ul>"
NOTICE = "CLUTTER: we and our partners store data on your device, to show you advertisements that suit you."


def texts(page, is_cleared):
    soup = markup.parse_text(page)
    if is_cleared:
        hide_clutter(soup)
    return [block.text for block in markup.blocks(soup)]


@pytest.mark.parametrize(
    "page",
    [
        f"<header>CLUTTER</header><main><h1>Ferry</h1>{TEXT}</main><div>{NOTICE}</div><footer>CLUTTER</footer>",
        f"<div>{LINKS}</div><div><div><h1>Ferry</h1></div><div>{TEXT}</div><div>CLUTTER{LINKS}</div></div>",
        f"<div>{LINKS}</div><h1>Ferry</h1>{TEXT}<div>{LINKS}</div>",
        f"<table><tr><td>{LINKS}<td><h2>Ferry</h2>{TEXT}</table>",
        f"<div id=cookieBar>{NOTICE}<button>CLUTTER</button></div><h1>Hours</h1><p>9 to 5</p><footer>CLUTTER</footer>",
        f"<article><h1>Ferry</h1>{TEXT}<div class=share-bar><a href=/s>CLUTTER</a></div>{TEXT}</article>",
        f"<div class='wrap sidebar-left'><h1>Ferry</h1>{TEXT}<div class=sidebar>{NOTICE}</div></div>",
        f"<article>{TEXT * 4}</article><div id=comments>{f'<p>{NOTICE}' * 30}</div>",
        f"<main><h1>Ferry</h1>{TEXT * 4}<div>{'<a href=/x><img>CLUTTER</a>' * 3}</div></main>",
    ],
    ids=["marked", "unmarked", "flat", "layout table", "short", "widget", "wrapper", "comments", "teasers"],
)
def test_clutter_goes_and_all_else_stays(page):
    assert texts(page, True) == [text for text in texts(page, False) if "CLUTTER" not in text]


@pytest.mark.parametrize(
    "page",
    [
        "Back at five.",
        "<footer>Only a footer</footer>",
        f"<h1>Index</h1><p>The chapters:</p>{LINKS}",
        f"<h1>Inn</h1>{TEXT}<div class=menu><p>Soup 4<p>Pie 9</div><div class=share-price>12.50</div>",
        f"<div><h1>Kettle</h1></div><div>39 euros</div><div>{TEXT}</div><div><pre>x = 1</pre></div>",
        f"<main><h1>A</h1>{TEXT}<section id=cookies><h2>Cookies</h2><a href=/c>Jar</a></section><aside>Note</aside>",
        f"<h1>A</h1><div><header><h2>Part</h2></header>{TEXT}<div class=card-footer>5 euros</div></div>",
        f"<h1>Why is it late?</h1>{f'<div class=comment>{TEXT}</div>' * 6}",
        f"<div>{TEXT}</div><table><tr><th>Pier<th>Time<tr><td><a href=/n>North</a><td>7</table>",
    ],
    ids=["bare", "footer", "index", "names", "product", "manual", "parts", "forum", "table"],
)
def test_what_only_looks_like_clutter_stays(page):
    assert texts(page, True) == texts(page, False)
