"""Builds small EPUB files."""

import io
import zipfile

CONTAINER = """<container xmlns="urn:oasis:names:tc:opendocument:xmlns:container"><rootfiles>
<rootfile full-path="book/content.opf" media-type="application/oebps-package+xml"/></rootfiles></container>"""
CHAPTERS = {
    "z last.xhtml": "<h1>Harbour</h1><p>Boats.</p><h2>Pier</h2><p>Gulls.</p>",
    "book/a.xhtml": '<p>Hills.</p><a id="sea"/><p>Waves.</p>',
}


def make_epub(items="", files=None, chapters=CHAPTERS):
    package = f"""<package xmlns="http://www.idpf.org/2007/opf" version="3.0"><metadata/><manifest>{items}
    <item id="a" href="a.xhtml" media-type="application/xhtml+xml"/>
    <item id="z" href="../z%20last.xhtml" media-type="application/xhtml+xml"/></manifest>
    <spine toc="ncx"><itemref idref="nav"/><itemref idref="z"/><itemref idref="a"/></spine></package>"""
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, text in {"META-INF/container.xml": CONTAINER, "book/content.opf": package, **(files or {})}.items():
            archive.writestr(name, text)
        for name, body in chapters.items():
            archive.writestr(name, f'<?xml version="1.0"?><html><head><title/></head><body>{body}</body></html>')
    return data.getvalue()
