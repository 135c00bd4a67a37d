import pytest

from memorybot.ingest.pipe_tables import pipe_table
from memorybot.ingest.readers import read
from tests.support.epubs import make_epub

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::FutureWarning", "ignore::ResourceWarning")


def sections(page):
    return [(s.headings, s.text) for s in read("a.html", page.encode() if isinstance(page, str) else page)]


@pytest.mark.parametrize(
    ("page", "text"),
    [
        ("12<span style='display: block'>34</span>56", "12 34 56"),
        ("<style>.stat b { display: table-cell }</style><p class=stat><b>12</b><b>34</b>", "12 34"),
        ("<p style='display: flex; gap: 1em'><b>12</b><b>34</b>", "12 34"),
        ("<p style='display: inline-flex; flex-direction: column'>12<b>34</b>", "12 34"),
        ("<p style='display: grid'><b>12</b><b>34</b>", "12 34"),
        ("<p style='display: flex'><b>12</b><b>.34</b><b style='display: inline-block'>5</b>", "12.345"),
    ],
)
def test_what_a_style_sets_apart_is_not_fused(page, text):
    assert sections(page) == [((), text)]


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
        (
            "<table><tr><th>A<th>B<th>C<tr><td><p>1</p><td><td>3<br>4</table>",
            "| A | B | C |\n| --- | --- | --- |\n| 1 | | 3 4 |",
        ),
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
        ("us-ascii", "cp1252", "£3"),
        ("windows-874", "cp874", "ไทย"),
        ("x-sjis", "cp932", "日本"),
        ("utf-8", "cp1251", "Сегодня в городе хорошая погода, и мы идём гулять в парк."),
    ],
)
def test_charsets(declared, encoding, text):
    assert sections(f'<meta charset="{declared}"><p>{text}'.encode(encoding)) == [((), text)]


@pytest.mark.parametrize(
    ("page", "text"),
    [
        ('<meta charset="utf-8">Crème, it'.encode() + b"\x92s 6 \xe2\x82\xac", "Crème, it’s 6 €"),
        (b'<meta charset="windows-1251">\xc4\xe0\x98', "Да\ufffd"),
        (b'<?xml version="1.0" encoding="ISO-8859-2"?><p>\xa33', "Ł3"),
        (b"<!-- <meta charset=koi8-r> --><style>" + b" " * 9_000 + b"</style><meta charset=latin1>\xa33", "£3"),
        (b'<meta content="text/html; charset=iso-8859-15" http-equiv="Content-Type">5 \xa4', "5 €"),
    ],
    ids=["stray byte", "undefined byte", "xml", "late", "http-equiv"],
)
def test_a_declared_charset_is_believed(page, text):
    assert sections(page) == [((), text)]


@pytest.mark.parametrize(
    ("page", "text"),
    [
        ("10<sup>&ndash;4</sup>, 2<sup>n+1</sup>, e<sup>x<sup>2</sup></sup>", "10^-4, 2^(n+1), e^(x^2)"),
        ("H<sub>2</sub>O, 101<sub>2</sub>, log<sub>2</sub>8, Acme<sup>®</sup>", "H2O, 101_2, log_2 8, Acme®"),
        ("2<sup>1</sup>&frasl;<sub>2</sub> cups", "2 1/2 cups"),
        ("10<span style='VERTICAL-ALIGN: super'><sup>1</sup></span><sup>2</sup>", "10^12"),
        ("10<font style='position:relative;top:-3pt'>6</font> <b style='vertical-align:top'>7</b>", "10^6 7"),
        (
            "<style>p .c7, a::after {vertical-align:30%}</style><p>10<i class=c7>6</i></p>1<i class=c7>0</i>",
            "10^6\n\n10",
        ),
        (
            "In 1990<sup><a href=#n>3</a></sup>, 12<a href=#m><sup>4</sup></a>, 7<sup>[5]</sup>",
            "In 1990[3], 12[4], 7[5]",
        ),
        ("<style>.old{text-decoration:red line-through}</style>Pay <b class=old>40</b> 55", "Pay 55"),
        ("Pay <span style='text-decoration-line: line-through'>40</span> 55", "Pay 55"),
    ],
)
def test_raised_lowered_and_struck_text(page, text):
    assert sections(page) == [((), text)]


MATH = "<math><semantics><mfrac><mn>1</mn><mn>8</mn></mfrac><annotation>tex</annotation></semantics></math>"


@pytest.mark.parametrize(
    "formula",
    [
        MATH,
        "<m:math><m:mfrac><m:mn>1</m:mn><m:mn>8</m:mn></m:mfrac><m:mspace/></m:math>",
        f"<span class=katex><span class=katex-mathml>{MATH}</span><span aria-hidden=true>81</span></span>",
        f"<span style='display: none'>{MATH}</span><img aria-hidden=true alt=tex>",
        f"<i class=MathJax_Preview>18</i><i id=MathJax-Element-1-Frame>{MATH}</i><script type=math/tex>1/8</script>",
        f"<script type=math/mml>{MATH}</script>",
        f"<epub:switch><epub:case>{MATH}</epub:case><epub:default><img alt=eighth></epub:default></epub:switch>",
        "<img class=math alt='1/8'>",
    ],
)
def test_a_formula_is_there_once(formula):
    assert sections(f"Add {formula} cup") == [((), "Add 1/8 cup")]


@pytest.mark.parametrize(
    ("page", "text"),
    [
        ("See<img alt='Sales by year'><img alt=''><img alt='IMG_1.jpg'>", "See [Image: Sales by year]"),
        ("<img alt=T>he <svg><title>A red dot</title><text>x</text></svg>", "The [Image: A red dot]"),
        ("Name<input value=Ann><input type=password value=x><input type=hidden value=x>", "Name Ann"),
        ("<input type=CHECKBOX checked>Tea<input type=radio>Milk<i aria-checked=true>Jam</i>", "☒ Tea ☐ Milk ☒ Jam"),
        ("<select><option>S<option selected>M</select><select><option>Red<option>Blue</select>", "M Red"),
        ("<select multiple><option selected>a<option>b<option selected>c</select><textarea>Hi</textarea>", "a, c Hi"),
        ("<ol start=4><li><p>a<ol type=a><li>b<li value=5>c</ol><li><s>d</s><li>e</ol>", "4. a|a. b|e. c|6. e"),
        ("<ol reversed style='list-style: upper-roman inside'><li>a<ul><li>b</ul><li>c</ol>", "II. a|b|I. c"),
        ("<style>li:before{content:counters(n,'.')}</style><ol><li>a<li>b<ol><li>c</ol></ol>", "1 a|2 b|2.1 c"),
    ],
)
def test_pictures_forms_and_list_numbers(page, text):
    assert sections(page) == [((), text.replace("|", "\n\n"))]


def grid(*rows):
    header, *body = (row.split(",") for row in rows)
    return pipe_table([header, *body])


@pytest.mark.parametrize(
    ("table", "text"),
    [
        ("<tr><td rowspan=2>a<td>b<tr><td>c<tr><td>d<td>e", grid("a,b", "a,c", "d,e")),
        ("<tr><td>a<td rowspan=2>b<td>c<td rowspan=0>d<tr><td>e<td>f", grid("a,b,c,d", "e,b,f,d")),
        ("<tr><th>A<th>B<th>C<tr><td rowspan=2 colspan=2>a<td>b<tr><td>c", grid("A,B,C", "a,a,b", "a,a,c")),
        ("<tr><td colspan=2>a<tr><td rowspan=x>b<td>c<tr><td>d<td>e", "a\n\n" + grid("b,c", "d,e")),
        ("<thead><tr><th rowspan=9>a<th>b</thead><tbody><tr><td>c<td>d", grid("a,b", "c,d")),
        (
            f"<tr><th>A<th>B<tr><td rowspan=2>{'a' * 600}<td>b<tr><td>c",
            grid("A,B", "a" * 600 + ",b", "a" * 199 + "…,c"),
        ),
        ("<tr><td><th colspan=2>Y<tr><td><th>Q1<th>Q2<tr><th>a<td><td>2", grid(",Y Q1,Y Q2", "a,,2")),
        ("<tr><td rowspan=2>A<td colspan=2>Y<tr><td>p<td>q<tr><td>a<td>1<td>2", grid("A,Y p,Y q", "a,1,2")),
        ("<tr><th>Born<td>Leeds<tr><th>Died<td>York", grid(",", "Born,Leeds", "Died,York")),
        ("<tr><td>Tea<td><td>3<tr><td>Jam<td><td>4", grid(",", "Tea,3", "Jam,4")),
        ("<caption>T</caption><tfoot><tr><td>e<td>f</tfoot><tr><th>A<th>B", "T\n\n" + grid("A,B", "e,f")),
        ("<tr><th>A<th>B<tr><td style=text-decoration:line-through>1<td>2<tr hidden><td>x", grid("A,B", ",2")),
        ("<tr><th>A<th>B<tr><td><pre>a\nb</pre><td><table><tr><td>1<tr><td>2</table>", grid("A,B", "a b,1; 2")),
        ("<tr><td><p>Menu<td><table><tr><th>A<th>B<tr><td>1<td>2</table>", "Menu\n\n" + grid("A,B", "1,2")),
        ("<tr><td><p>One<p>Two<tr><td>Three", "One\n\nTwo\n\nThree"),
    ],
)
def test_cells_stay_in_their_columns(table, text):
    assert sections(f"<table>{table}</table>") == [((), text)]


def test_a_table_by_its_role():
    row = "<div role=row><span role={0}>{1}</span><span role={0}>{2}</span></div>".format
    assert sections(f"<div role=table>{row('columnheader', 'A', 'B')}{row('cell', 1, 2)}") == [((), grid("A,B", "1,2"))]
    receipt = "<table role=presentation><tr><td>Tea<td><td>3<tr><td>Jam<td><td>4"
    assert sections(receipt) == [((), "Tea | 3\n\nJam | 4")]


def test_spans_cannot_blow_a_table_up():
    page = "<table><tr>" + "<td rowspan=0 colspan=99>x" * 300 + "<tr><td>y" * 300
    assert len(sections(page)[0][1]) < len(page)


def test_a_books_style_sheet_counts():
    sheet = '<item id="s" href="css/s.css" media-type="text/css"/>'
    chapter = '<link rel="stylesheet" href="css/s.css"/>10<span class="c1">6</span><span class="c2">7</span>'
    css = {"book/css/s.css": "@charset 'utf-8'; .c1 { vertical-align: super } .c2 { text-decoration: line-through }"}
    book = make_epub(sheet, css, {"z last.xhtml": '1<span class="c1">0</span>', "book/a.xhtml": chapter})
    assert [section.text for section in read("a.epub", book)] == ["10", "10^6"]


def test_an_empty_file_has_no_sections():
    assert sections("") == []
