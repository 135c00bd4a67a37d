"""Parses Outlook's .msg files."""

import email
from functools import partial
from io import BytesIO

from olefile import OleFileIO
from oxmsg.attachment import Attachment as StoredAttachment
from oxmsg.domain import constants as tags
from oxmsg.properties import Properties
from oxmsg.recipient import Recipient
from oxmsg.storage import Storage

from memorybot.errors import SourceError
from memorybot.ingest import readers
from memorybot.ingest.markup import decode_declared
from memorybot.ingest.readers.mail import body, mime
from memorybot.ingest.readers.mail.compressed_rtf import decompress
from memorybot.ingest.readers.mail.message import Attachment, Content, Message, encrypted

# The bytes before a message's properties. oxmsg's own Message knows only the first, so it misreads attached ones.
_HEADER, _HEADER_WHEN_ATTACHED = 32, 24
_RECIPIENT_FIELDS = {1: "To", 2: "Cc", 3: "Bcc"}
_SHOWN_IN_HTML = 0x4  # among an attachment's flags


def parse(data: bytes) -> Message:
    with OleFileIO(BytesIO(data)) as container:
        # Streams can share their sectors, which would make a small file unpack to any size.
        if sum(map(container.get_size, container.listdir())) > len(data):
            raise SourceError("It is damaged or incomplete.", "Save it from Outlook again.")
        return _message(Storage.from_ole(container), _HEADER)


def _message(storage: Storage, header_size: int) -> Message:
    properties = Properties(storage, header_size)
    text = partial(_text, properties)
    subject = text(tags.PID_SUBJECT)
    headers = email.message_from_string(text(tags.PID_TRANSPORT_MESSAGE_HEADERS))
    # Within Exchange, the plain address is a path in its directory.
    addresses = [text(tags.PID_SENDER_SMTP_ADDRESS), text(tags.PID_SENDER_EMAIL_ADDRESS)]
    sender = mime.decoded(str(headers.get("From", ""))) or _mailbox(text(tags.PID_SENDER_NAME), *addresses)
    sent = properties.date_prop_value(tags.PID_CLIENT_SUBMIT_TIME)
    time = sent or properties.date_prop_value(tags.PID_MESSAGE_DELIVERY_TIME)
    date = mime.parse_date(str(headers.get("Date", ""))) or (time.astimezone() if time else "")
    references = mime.ids_in(text(tags.PID_INTERNET_REFERENCES), text(tags.PID_IN_REPLY_TO_ID))
    content = _content(storage, properties, subject)
    return Message(subject, sender, _recipients(storage), date, text(tags.PID_INTERNET_MESSAGE_ID), references, content)


def _text(properties: Properties, *wanted: int) -> str:
    """The first of these properties that has text."""
    return next(filter(None, ((properties.str_prop_value(tag) or "").rstrip("\0") for tag in wanted)), "")


def _mailbox(name: str, *addresses: str) -> str:
    address = next((one for one in addresses if "@" in one), "")
    return f"{name} <{address}>" if name and address and name != address else name or address


def _recipients(storage: Storage) -> dict[str, str]:
    fields: dict[str, list[str]] = {name: [] for name in _RECIPIENT_FIELDS.values()}
    for recipient in map(Recipient, storage.iter_recipient_storages()):
        field = _RECIPIENT_FIELDS.get(recipient.properties.int_prop_value(tags.PID_RECIPIENT_TYPE) or 0, "To")
        fields[field].append(_mailbox(recipient.name.rstrip("\0"), recipient.email_address.rstrip("\0")))
    return {name: ", ".join(mailboxes) for name, mailboxes in fields.items()}


def _content(storage: Storage, properties: Properties, subject: str) -> Content:
    stored = list(storage.iter_attachment_storages())
    kind = _text(properties, tags.PID_MESSAGE_CLASS).lower()
    if kind.endswith(".multipartsigned") and stored:  # all of it is in the one attachment
        return mime.parse(StoredAttachment(stored[0]).file_bytes or b"").content
    if kind.endswith(".smime"):
        raise encrypted()
    plain = body.of_plain(_text(properties, tags.PID_BODY).replace("\r\n", "\n"), subject)
    encoded = properties.binary_prop_value(tags.PID_HTML)
    html = decode_declared(encoded, properties.body_encoding) if encoded else _text(properties, tags.PID_BODY_HTML)
    rich = body.of_html(html, subject) if html else []
    if not (rich or plain) and (rtf := properties.binary_prop_value(tags.PID_RTF_COMPRESSED)):
        rich = body.of_plain("\n\n".join(one.text for one in readers.read("body.rtf", decompress(rtf))), subject)
    return Content(rich or plain, list(filter(None, map(_attachment, stored))))


def _attachment(storage: Storage) -> Attachment | None:
    """A file or an attached message. None for a picture within the text."""
    attachment = StoredAttachment(storage)
    properties = attachment.properties
    name = _text(properties, tags.PID_ATTACH_LONG_FILENAME, tags.PID_ATTACH_FILENAME, tags.PID_DISPLAY_NAME)
    if properties.int_prop_value(tags.PID_ATTACH_METHOD) == 5 and storage.storages:  # an embedded message
        return Attachment(name or "message.msg", partial(_message, storage.storages[0], _HEADER_WHEN_ATTACHED))
    if (properties.int_prop_value(tags.PID_ATTACH_FLAGS) or 0) & _SHOWN_IN_HTML:
        return None
    return Attachment(name or "unnamed", partial(_file, attachment))


def _file(attachment: StoredAttachment) -> bytes:
    if (data := attachment.file_bytes) is None:
        raise SourceError("It is a link or an embedded object, not a file.", "Save it from Outlook, and add that.")
    return data
