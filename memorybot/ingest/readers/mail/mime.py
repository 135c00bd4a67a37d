"""Parses an email in the Internet's format, as .eml files and mailboxes hold it."""

import email
import mimetypes
import quopri
import re
from base64 import b64decode
from copy import copy
from datetime import datetime
from email.errors import CloseBoundaryNotFoundDefect, HeaderParseError
from email.header import decode_header
from email.message import Message as Part
from email.policy import Compat32
from email.utils import parsedate_to_datetime
from functools import partial
from typing import cast

from memorybot.errors import SourceError
from memorybot.ingest.markup import decode_declared
from memorybot.ingest.readers.mail import body
from memorybot.ingest.readers.mail.message import Attachment, Content, Message, encrypted
from memorybot.ingest.signatures import has_signature

_ENCODED_WORD = r"=\?[^?\s]+\?[bBqQ]\?[^?]*\?="
_ENCODED_WORDS = re.compile(rf"{_ENCODED_WORD}(?:\s*{_ENCODED_WORD}){{0,200}}")
_ID = re.compile(r"<[^<>\s]+>")
_TRANSFER_ENCODING = "Content-Transfer-Encoding"
_PADDED_BREAK = re.compile(rb"=[ \t]+(?=\r?\n|\Z)")
_ENCRYPTED = {"multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime"}
_NO_DOCUMENT = {
    f"application/{kind}" for kind in ("pgp-signature", "pkcs7-signature", "x-pkcs7-signature", "applefile")
}


class _Lenient(Compat32):
    """Gives headers as plain strings. The default policy parses each whenever it is asked for, and raises on some."""

    def header_fetch_parse(self, name: str, value: str) -> str:
        text = value if value.isascii() else decode_declared(value.encode(errors="surrogateescape"), "cp1252")
        return re.sub(r"\r?\n", "", text).strip()  # with a space after it, "base64" would go unrecognised


def parse(data: bytes) -> Message:
    try:
        part = email.message_from_bytes(data, policy=_Lenient())
        if not any(name in part for name in ("From", "To", "Date", "Subject", "Content-Type")):
            raise SourceError("It is not an email: it has no headers.", "If it is plain text, rename it to .txt.")
        return _message(part)
    except RecursionError:
        raise SourceError("Its parts are nested too deeply.", "Save the innermost message on its own.") from None


def decoded(header: str) -> str:
    """A header with its encoded words, such as `=?utf-8?q?Caf=C3=A9?=`, as text."""
    return _ENCODED_WORDS.sub(_decoded_words, header).strip()


def parse_date(written: str) -> datetime | str:
    for parse_as in (parsedate_to_datetime, datetime.fromisoformat):
        try:
            return parse_as(written)
        except (ValueError, OverflowError):
            continue
    return written


def ids_in(*headers: str) -> list[str]:
    return _ID.findall(" ".join(headers))


def _decoded_words(words: re.Match[str]) -> str:
    try:
        parts = decode_header(words[0])
        return "".join(decode_declared(data, charset) if isinstance(data, bytes) else data for data, charset in parts)
    except (HeaderParseError, SourceError):
        return words[0]


def _message(part: Part) -> Message:
    def header(name: str) -> str:
        return decoded(", ".join(part.get_all(name, [])))

    content, subject = Content(), header("Subject")
    _collect(part, subject, content)
    recipients = {name: header(name) for name in ("To", "Cc", "Bcc")}
    id, references = "".join(ids_in(header("Message-ID"))), ids_in(header("References"), header("In-Reply-To"))
    return Message(subject, header("From"), recipients, parse_date(header("Date")), id, references, content)


def _collect(part: Part, subject: str, content: Content) -> None:
    """Add a part, with those in it, to the text or to the attachments."""
    kind, name = part.get_content_type(), decoded(part.get_filename(""))
    is_attached = part.get_content_disposition() == "attachment"
    inner = cast(list[Part], part.get_payload()) if part.is_multipart() else []
    content.is_cut_short |= any(isinstance(defect, CloseBoundaryNotFoundDefect) for defect in part.defects)
    if kind in _ENCRYPTED:
        raise encrypted()
    if kind in ("message/rfc822", "message/global") and inner:
        content.attachments.append(Attachment(name or "message.eml", partial(_attached_message, part, inner[0])))
    elif kind.startswith("message/") and inner:  # a report on a delivery, which is all headers
        content.paragraphs += body.of_plain("\n".join(f"{n}: {v}" for one in inner for n, v in one.items()), "")
    elif kind == "multipart/alternative" and inner:
        _collect_richest(inner, subject, content)
    elif inner:
        for one in inner:
            _collect(one, subject, content)
    elif not (name or is_attached) and kind.startswith(("text/plain", "text/html", "multipart/")):
        text = _text(part)
        content.paragraphs += body.of_html(text, subject) if kind == "text/html" else body.of_plain(text, subject)
    elif kind not in _NO_DOCUMENT and (is_attached or not (kind.startswith("image/") and "Content-ID" in part)):
        suffix = "" if "." in name or kind == "application/octet-stream" else mimetypes.guess_extension(kind) or ""
        content.attachments.append(Attachment((name or "unnamed") + suffix, partial(_file, part)))


def _collect_richest(alternatives: list[Part], subject: str, content: Content) -> None:
    """Add the last form that has text. That is the HTML, since plain text loses tables, powers and struck text."""
    forms = [Content(attachments=content.attachments) for _ in alternatives]
    for part, form in zip(alternatives, forms, strict=True):
        _collect(part, subject, form)
    content.paragraphs += next((form.paragraphs for form in reversed(forms) if form.paragraphs), [])


def _payload(part: Part) -> bytes:
    """A part's bytes. `email` alone misses a soft line break that a mail server has padded with spaces."""
    if part.get(_TRANSFER_ENCODING, "").lower() == "quoted-printable":
        undecoded = copy(part)
        del undecoded[_TRANSFER_ENCODING]
        return quopri.decodestring(_PADDED_BREAK.sub(b"=", _payload(undecoded)))
    return cast(bytes | None, part.get_payload(decode=True)) or b""


def _text(part: Part) -> str:
    data = _payload(part)
    text = decode_declared(data, part.get_content_charset()) if data else ""
    if text.lstrip().startswith("-----BEGIN PGP MESSAGE-----"):
        raise encrypted()
    if str(part.get_param("format")).lower() == "flowed":
        return body.unflowed(text, str(part.get_param("delsp")).lower() == "yes")
    return text


def _file(part: Part) -> bytes:
    """An attachment's bytes. Text is turned into UTF-8, since its reader will not see the declared charset."""
    data, charset = _payload(part), part.get_content_charset()
    is_text = data and charset and part.get_content_maintype() == "text" and not has_signature(data)
    return decode_declared(data, charset).encode("utf-8-sig", "replace") if is_text else data


def _attached_message(part: Part, inner: Part) -> Message:
    if part.get(_TRANSFER_ENCODING, "").lower() == "base64":  # against the standard, but common
        return parse(b64decode(_payload(inner)))
    return _message(inner)
