"""Builds Word, OpenDocument and Rich Text files from pieces of their markup."""

import zipfile
from io import BytesIO

import docx
from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from memorybot.ingest.readers import read

NAMESPACES = (
    f'{nsdecls("w", "m", "w14", "wp")} xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006" '
    'xmlns:v="urn:schemas-microsoft-com:vml" xmlns:o="urn:schemas-microsoft-com:office:office"'
)
_OASIS = "urn:oasis:names:tc:opendocument:xmlns"
_ODF_NAMESPACES = " ".join(
    [
        *(f'xmlns:{name}="{_OASIS}:{name}:1.0"' for name in "office text table style form presentation".split()),
        f'xmlns:draw="{_OASIS}:drawing:1.0" xmlns:svg="{_OASIS}:svg-compatible:1.0"',
        'xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:xlink="http://www.w3.org/1999/xlink"',
    ]
)


def tag(name, *inside, **attributes):
    written = "".join(f' w:{key}="{value}"' for key, value in attributes.items())
    return f"<w:{name} {NAMESPACES}{written}>{''.join(inside)}</w:{name}>"


def run(text):
    return f'<w:r><w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(text, *properties):
    return tag("p", tag("pPr", *properties), run(text))


def field(code, result):
    begin, separate, end = (tag("r", tag("fldChar", fldCharType=mark)) for mark in ("begin", "separate", "end"))
    return begin + tag("r", tag("instrText", "IF")) + code + separate + result + end


def control(content, *properties):
    return tag("sdt", tag("sdtPr", *properties), tag("sdtContent", content))


def alternatives(new, old):
    versions = f'<mc:Choice Requires="v">{new}</mc:Choice><mc:Fallback>{old}</mc:Fallback>'
    return tag("r", f"<mc:AlternateContent>{versions}</mc:AlternateContent>")


def document_of(*blocks):
    document = docx.Document()
    for block in blocks:
        document.element.body.sectPr.addprevious(parse_xml(block))
    return document


def add_notes(document, kind, *texts):
    notes = [tag(kind, paragraph(text), id=number) for number, text in enumerate(texts, 1)]
    content_type = getattr(CONTENT_TYPE, f"WML_{kind.upper()}S")
    part = Part(PackURI(f"/word/{kind}s.xml"), content_type, tag(f"{kind}s", *notes).encode(), document.part.package)
    document.part.relate_to(part, getattr(RELATIONSHIP_TYPE, f"{kind.upper()}S"))


def saved(document):
    file = BytesIO()
    document.save(file)
    return file.getvalue()


def zipped(parts, method=zipfile.ZIP_DEFLATED):
    file = BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()


def open_document(body, styles="", kind="text", parts=None):
    content = (
        f"<office:document-content {_ODF_NAMESPACES}><office:automatic-styles>{styles}</office:automatic-styles>"
        f"<office:body><office:{kind}>{body}</office:{kind}></office:body></office:document-content>"
    )
    return zipped({"mimetype": f"application/vnd.oasis.opendocument.{kind}", "content.xml": content, **(parts or {})})


def rich_text(body):
    fonts = r"{\fonttbl{\f0\fcharset0 Arial;}{\f1\fcharset2 Symbol;}{\f2\fcharset204 Arial;}{\f3\fcharset128 Gothic;}}"
    return (r"{\rtf1\ansi\ansicpg1252\deff0" + fonts + body + "}").encode()


def lines_of(name, data):
    """Read a file, and return its lines without the blank ones and the tables' dashes."""
    lines = (line for section in read(name, data) for line in section.text.splitlines())
    return [line for line in lines if line and not line.startswith("| ---")]
