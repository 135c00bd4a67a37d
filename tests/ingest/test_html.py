import pytest

from memorybot.ingest.readers import read

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::FutureWarning", "ignore::ResourceWarning")


def sections(page):
    return [(s.headings, s.text) for s in read("a.html", page.encode() if isinstance(page, str) else page)]


def test_sections_follow_the_headings():
    page = """<title>Tab</title><p>Before<h1>Top<a href="#top">¶</a></h1><h2>One</h2><p>First
    <h3><span>Deep</span> down</h3>Second<h2>Two</h2>Third"""
    assert sections(page) == [
        ((), "Before"),
        (("Top", "One"), "Top\n\nOne\n\nFirst"),
        (("Top", "One", "Deep down"), "Deep down\n\nSecond"),
        (("Top", "Two"), "Two\n\nThird"),
    ]


@pytest.mark.parametrize(
    ("page", "text"),
    [
        ("<script>x</script><style>x</style><template><p>x</template><!-- x --><nav>x</nav>kept", "kept"),
        ("<p hidden>x<p style='DISPLAY: none'>x<div role=navigation>x</div><p>kept", "kept"),
        ("<body style='display:none'><div hidden=until-found>kept</div>", "kept"),
        ("un<b>believ</b>a&shy;ble <i>two</i>\n <i>words</i><br>next", "unbelievable two words\nnext"),
        ("<ul><li>one<li>two</ul><div>three</div>four", "one\n\ntwo\n\nthree\n\nfour"),
        ("Now <del>$50</del> <s>$45</s> <ins>$40</ins>", "Now $40"),
        ("10<sup>3</sup> on the 1<sup>st</sup>", "10^3 on the 1st"),
        ("<table><tr><th>A<th>B<th>C<tr><td><p>1</p><td><td>3<br>4</table>", "A | B | C\n\n1 | | 3 4"),
        ("<table><tr><td>menu<td><pre>a\nb</pre><p>text</table>", "menu\n\na\nb\n\ntext"),
        ("<pre>\n<b>if</b> a:\r\n    b  = 1\n\nc<br>d</pre>", "if a:\n    b  = 1\n\nc\nd"),
        ("<form><article><header>By Ann</header><p>Text</article></form>", "By Ann\n\nText"),
        ("<html><head><title>x</title><body>in</body></html><p>after", "in\n\nafter"),
        ('<?xml version="1.0"?><html><head><title/><script src="a"/></head><body><p>kept</p></body></html>', "kept"),
        ("https://example.com/a.html", "https://example.com/a.html"),
        pytest.param("<div>" * 5_000 + "deep" + "</div>" * 5_000 + "after", "deep\n\nafter", id="deep"),
    ],
)
def test_the_text_is_what_a_browser_shows(page, text):
    assert sections(page) == [((), text)]


@pytest.mark.parametrize(
    ("declared", "encoding", "text"),
    [
        ("koi8-r", "koi8-r", "Да"),
        ("iso-8859-1", "cp1252", "“5 €”"),
        ("shift_jis", "cp932", "①日本"),
        ("windows-1252", "utf-8", "café"),
        ("windows-1252", "utf-8-sig", "café"),
        ("utf-8", "utf-16", "café"),
        ("utf-16", "utf-8", "cafe"),
        ("utf-8", "cp1252", "Dans cette ville, le café coûte 3 € sur la place de la gare. C’est déjà très cher."),
        ("nonsense", "utf-8", "café"),
    ],
)
def test_charsets(declared, encoding, text):
    assert sections(f'<meta charset="{declared}"><p>{text}'.encode(encoding)) == [((), text)]


@pytest.mark.parametrize(
    ("table", "rows"),
    [
        ("<tr><td rowspan=2>a<td>b<tr><td>c<tr><td>d<td>e", ["a | b", "a | c", "d | e"]),
        ("<tr><td>a<td rowspan=2>b<td>c<td rowspan=0>d<tr><td>e<td>f", ["a | b | c | d", "e | b | f | d"]),
        ("<tr><td rowspan=2 colspan=2>a<td>b<tr><td>c", ["a | | b", "a | | c"]),
        ("<tr><td colspan=2>a<tr><td rowspan=x>b<td>c<tr><td>d<td>e", ["a", "b | c", "d | e"]),
        ("<thead><tr><th rowspan=9>a<th>b</thead><tbody><tr><td>c<td>d", ["a | b", "c | d"]),
        (f"<tr><td rowspan=2>{'a' * 600}<td>b<tr><td>c", ["a" * 600 + " | b", "| c"]),
    ],
)
def test_spanning_cells_keep_the_others_in_their_columns(table, rows):
    assert sections(f"<table>{table}</table>") == [((), "\n\n".join(rows))]


def test_an_empty_file_has_no_sections():
    assert sections("") == []
