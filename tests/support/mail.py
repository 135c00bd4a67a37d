"""Builds emails, mailboxes, Outlook messages and archives."""

import struct
import zipfile
from email.message import EmailMessage
from io import BytesIO

ANN, BEN = "Ann Lee <ann@example.org>", "Ben Roy <ben@example.org>"
_END, _NONE = 0xFFFFFFFE, 0xFFFFFFFF


def make_email(text="", subject="Boiler", sender=ANN, day=3, html=None, attached=None, **headers):
    """`attached` has bytes or emails by their names."""
    message = EmailMessage()
    headers = {"Message_ID": f"<{day}@example.org>", "Date": f"{day} Mar 2026 09:15:00 +0100", **headers}
    for name, value in {"From": sender, "To": "team@example.org", "Subject": subject, **headers}.items():
        message[name.replace("_", "-")] = value
    message.set_content(text)
    if html:
        message.add_alternative(html, subtype="html")
    for name, content in (attached or {}).items():
        kind = ("application", "octet-stream") if isinstance(content, bytes) else ()
        message.add_attachment(content, *kind, filename=name)
    return message


def make_mbox(*messages):
    return b"".join(b"From ann@example.org Tue Mar  3 09:15:00 2026\n" + bytes(one) + b"\n" for one in messages)


def make_zip(files, method=zipfile.ZIP_DEFLATED):
    data = BytesIO()
    with zipfile.ZipFile(data, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def outlook_storage(properties, header=8, recipients=(), attachments=()):
    """A storage of a .msg file. `properties` are by their tags, which end in the type."""
    storage, table = {}, bytes(header)
    for tag, value in properties.items():
        if not isinstance(value, int):
            storage[f"__substg1.0_{tag:08X}"] = value.encode("utf-16-le") if isinstance(value, str) else value
            value = len(storage[f"__substg1.0_{tag:08X}"])
        table += struct.pack("<IIQ", tag, 6, value)
    for kind, children in {"recip": recipients, "attach": attachments}.items():
        storage |= {f"__{kind}_version1.0_#{number:08X}": child for number, child in enumerate(children)}
    return {**storage, "__properties_version1.0": table}


def make_ole(tree):
    """A small compound file: bytes are streams, and dictionaries are storages. All streams are under 4,096 bytes."""
    entries, small, small_table = [], bytearray(), []

    def add(name, content, kind):
        entries.append(entry := {"name": name, "kind": kind, "next": _NONE, "child": _NONE, "start": _END, "size": 0})
        if isinstance(content, dict):
            before, link = entry, "child"
            for child_name, child in content.items():
                before[link], link = len(entries), "next"
                before = add(child_name, child, 1 if isinstance(child, dict) else 2)
        elif content:
            entry.update(start=len(small_table), size=len(content))
            small.extend(_in_sectors(content, 64, small_table))
        return entry

    root, table = add("Root Entry", tree, 5), [0xFFFFFFFD]
    root.update(start=1, size=len(small))
    sectors = _in_sectors(bytes(small), 512, table)
    small_table_start = len(table)
    sectors += _in_sectors(struct.pack(f"<{len(small_table)}I", *small_table), 512, table)
    directory_start = len(table)
    sectors += _in_sectors(b"".join(_directory_entry(**entry) for entry in entries), 512, table)
    places = (1, directory_start, 0, 4_096, small_table_start, directory_start - small_table_start, _END, 0, 0)
    header = bytes.fromhex("d0cf11e0a1b11ae1") + struct.pack("<16x5H10x9I", 62, 3, 0xFFFE, 9, 6, *places)
    return header.ljust(512, b"\xff") + struct.pack(f"<{len(table)}I", *table).ljust(512, b"\xff") + sectors


def _in_sectors(data, size, table):
    count = -(-len(data) // size)
    table += [*range(len(table) + 1, len(table) + count), _END]
    return data.ljust(count * size, b"\0")


def _directory_entry(name, kind, next, child, start, size):
    encoded = name.encode("utf-16-le")
    return struct.pack("<64sHBB3I36xIQ", encoded, len(encoded) + 2, kind, 1, _NONE, next, child, start, size)
