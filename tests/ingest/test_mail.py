import re
from datetime import UTC, datetime

import pytest

from memorybot.errors import SourceError
from memorybot.ingest import readers
from memorybot.ingest.readers.mail.compressed_rtf import decompress
from memorybot.ingest.split import split_sections
from tests.support.mail import BEN, make_email, make_mbox, make_ole, make_zip, outlook_storage
from tests.support.pdfs import make_pdf

FIRST = "The boiler will be serviced on the ninth of April, and the visit costs 140 euros.\n\nThanks,\nAnn"
QUOTED = "> The boiler will be serviced on the ninth of\n> April, and the visit costs 140 euros.\n>\n> Thanks,\n> Ann"
HEADERS = "From: Ann Lee <ann@example.org>\nGesendet: Dienstag, 3. März 2026 09:15\nAn: Team\nBetreff: Boiler"
REPLIES = {
    "marked": {"text": f"Agreed.\n\nOn 3 March, Ann wrote:\n{QUOTED}"},
    "answered below": {"text": f"{QUOTED}\n\nAgreed."},
    "under headers": {"text": f"Agreed.\n\n-----Ursprüngliche Nachricht-----\n{HEADERS}\n\n{FIRST}"},
    "blockquote": {"html": f"<p>Agreed.</p><blockquote><p>{FIRST.replace(chr(10), '<br>')}</p></blockquote>"},
    "under HTML headers": {"html": "<p>Agreed.</p><hr>" + f"{HEADERS}\n\n{FIRST}".replace("\n", "<br>")},
}


def sections(data, name="a.eml"):
    return list(readers.read(name, bytes(data)))


def text_of(data, name="a.eml"):
    return "\n".join(section.text for section in sections(data, name))


def by_place(data, name="a.eml"):
    return {piece.location: piece.text for piece in split_sections("a", sections(data, name))}


def reply(day=4, **content):
    return make_email(subject="AW: Boiler", sender=BEN, day=day, In_Reply_To="<3@example.org>", **content)


def test_a_message_is_decoded_and_cited_by_subject_sender_and_day():
    attached = {"Maße.pdf": make_pdf(["Cover", "It is 9 metres wide."]), "costs.csv": b"Item,Euros\nFlue,140\n"}
    found = by_place(make_email("Crème: 4,20 €", "Größe > Maß", '"Müller, Jörg" <j@example.org>', attached=attached))
    title = "Größe › Maß (Müller, Jörg, 3 March 2026)"
    assert "j@example.org" in found[title]
    assert "Date: Tuesday 2026-03-03 09:15 +0100" in found[title]
    assert found[title].endswith("Crème: 4,20 €")
    assert found[f"{title} > attachment Maße.pdf, page 2"] == "It is 9 metres wide."
    assert "Euros: 140" in found[f"{title} > attachment costs.csv, row 2"]


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        (b"Subject: a\nContent-Type: text/plain; charset=koi8-r\n\n" + "Привет".encode("koi8-r"), "Привет"),
        (b"Subject: a\nContent-Type: text/plain; charset=iso-2022-jp\n\n" + "会議".encode("iso-2022-jp"), "会議"),
        (b"Subject: a\nContent-Type: text/plain; charset=us-ascii\n\n\xa33", "£3"),
        (b"Subject: a\nContent-Type: text/plain; charset=unknown\n\nplain words", "plain words"),
        ("Subject: Grüße\n\nx".encode(), "Subject: Grüße"),
        (b"Subject: =?utf-8?q?Caf=C3?=\r\n =?utf-8?q?=A9?= open\r\n\r\nx", "Subject: Café open"),
        (b"Subject: a\nDate: last Tuesday\n\nx", "Date: last Tuesday"),
        (b"Subject: a\nContent-Type: text/plain; format=flowed; delsp=yes\n\nIt costs 12 \n50 \n now", "1250now"),
        (b"Subject: a\nContent-Type: text/html\n\n10<sup>6</sup> <script>x</script>litres", "10^6 litres"),
        (b"\xef\xbb\xbf\r\nSubject: a\r\n\r\nSaved by an editor", "Saved by an editor"),
        ("Subject: a\r\n\r\nSaved as Unicode".encode("utf-16"), "Saved as Unicode"),
    ],
)
def test_encodings_and_careless_headers(raw, expected):
    assert expected in text_of(raw)


def test_of_two_forms_the_html_is_stored_once():
    text = text_of(make_email("Flue 140", html="<table><tr><th>Item<th>Euros<tr><td>Flue<td>140</table>"))
    assert text.count("140") == 1
    assert "|Flue|140|" in text.replace(" ", "")


@pytest.mark.parametrize("style", REPLIES)
def test_a_quote_is_stored_once_whether_or_not_its_original_is_there(style):
    first, answer = make_email(FIRST), reply(**REPLIES[style])
    for both in (make_mbox(first, answer), make_mbox(answer, first)):
        found = by_place(both, "a.mbox")
        assert [place for place, text in found.items() if "140" in text] == ["Boiler (Ann Lee, 3 March 2026)"]
        assert "Agreed." in found["AW: Boiler (Ben Roy, 4 March 2026)"]
    assert text_of(make_zip({"1.eml": bytes(answer), "2.eml": bytes(first)}), "a.zip").count("140") == 1
    assert text_of(answer).count("140") == 1
    assert text_of(make_mbox(answer, reply(5, **REPLIES[style])), "a.mbox").count("140") == 1


def test_a_quote_that_only_the_html_marks_is_not_taken_for_its_own_original():
    assert "140" in text_of(make_email(f"See this.\n\n{FIRST}", html=f"See this.<blockquote>{FIRST}</blockquote>"))


def test_what_differs_from_the_original_is_kept():
    changed = reply(text=QUOTED.replace("140", "150") + "\n\nI mended the price.")
    repeated = make_email(FIRST, day=5)
    text = text_of(make_mbox(make_email(FIRST), changed, repeated), "a.mbox")
    assert (text.count("140 euros"), text.count("150 euros")) == (2, 1)


def test_a_forwarded_message_is_read_with_its_own_attachment():
    inner = make_email(FIRST, attached={"key.txt": b"Locker 318"})
    found = by_place(make_email(QUOTED, "Fwd: Boiler", BEN, 4, attached={"old.eml": inner}))
    above = "Fwd: Boiler (Ben Roy, 4 March 2026) > attachment old.eml > Boiler (Ann Lee, 3 March 2026)"
    assert [place for place, text in found.items() if "140" in text] == [above]
    assert found[f"{above} > attachment key.txt, line 1"] == "Locker 318"


@pytest.mark.parametrize("name", ["a.MBOX", "Inbox"])
def test_a_mailbox_is_divided_only_between_messages(name):
    data = make_mbox(make_email("From here on it is steep.\n\n>From the top, less so."), make_email("Second"))
    found = by_place(data.replace(b"\n", b"\r\n"), name)
    assert list(found) == ["Boiler (Ann Lee, 3 March 2026)", "Boiler (Ann Lee, 3 March 2026) (2)"]
    assert next(iter(found.values())).endswith("From here on it is steep.\n\nFrom the top, less so.")


def test_a_bad_message_or_attachment_is_named_and_the_rest_are_read():
    sealed = b"Subject: a\nContent-Type: application/pkcs7-mime\n\nMIAGCSqG"
    bad = make_email("Fine", attached={"a.pdf": b"%PDF-1.7\nand no more", "b.txt": b"Also fine"})
    found = sections(make_mbox(sealed, bad), "a.mbox")
    causes = {one.place.rpartition(" > ")[2]: one.cause for one in found if one.gap}
    assert list(causes) == ["message 1", "attachment a.pdf"]
    assert "encrypted" in causes["message 1"]
    assert "damaged" in causes["attachment a.pdf"]
    assert found[-1].text == "Also fine"
    assert sections(bytes(bad)[:-40])[-1].gap == "damaged"
    with pytest.raises(SourceError, match="not an email"):
        sections(b"Just some words.")


def test_an_outlook_message():
    sent = datetime(2026, 3, 3, 12).astimezone() - datetime(1601, 1, 1, tzinfo=UTC)
    inner = outlook_storage({0x0037001F: "Older", 0x1000001F: "The flue is clear."}, 24)
    properties = {0x0037001F: "Café", 0x0C1A001F: "Ann Lee", 0x0C1F001F: "/O=ORG/CN=ANN", 0x5D01001F: "ann@example.org"}
    properties |= {0x00390040: int(sent.total_seconds()) * 10**7, 0x1000001F: "106", 0x10130102: b"10<sup>6</sup>"}
    recipients = [outlook_storage({0x3001001F: "Ben Roy", 0x39FE001F: "ben@example.org", 0x0C150003: 2})]
    attachments = [
        outlook_storage({0x3707001F: "key.txt", 0x37050003: 1, 0x37010102: b"Locker 318"}),
        outlook_storage({0x3001001F: "Older", 0x37050003: 5, 0x3701000D: inner}),
    ]
    data = make_ole(outlook_storage(properties, 32, recipients, attachments))
    found, title = by_place(data, "a.msg"), "Café (Ann Lee, 3 March 2026)"
    assert found[title].startswith("From: Ann Lee <ann@example.org>\nCc: Ben Roy <ben@example.org>")
    assert found[title].endswith("10^6")
    assert found[f"{title} > attachment key.txt, line 1"] == "Locker 318"
    assert found[f"{title} > attachment Older > Older"].endswith("The flue is clear.")
    with pytest.raises(SourceError, match="damaged"):
        sections(data[:700], "a.msg")


def test_compressed_rtf_refers_to_the_preset_and_to_itself():
    # Eleven bytes of the preset, three letters, six bytes from the first of them, a brace, and the end.
    packed = bytes(8) + b"LZFu" + bytes(4) + bytes([0b1010001]) + b"\x00\x09 ab\x0d\xa4}\x0e\x40"
    assert decompress(packed) == rb"{\rtf1\ansi ab ab ab}"


ENCODED = b"""From ann@example.org Tue Mar  3 09:15:00 2026
Subject: Boiler
Content-Type: text/plain; charset=utf-8
Content-Transfer-Encoding: quoted-printable

The caf=C3=A9 pays 1=
40 \xe2\x82\xac.

From ben@example.org Wed Mar  4 09:15:00 2026
Subject: Key
Content-Transfer-Encoding: base64

TG9ja2VyIDMxOC4=
"""


@pytest.mark.parametrize(("padding", "line_end"), [(b"", b"\r"), (b" ", b"\n"), (b"\t ", b"\r\n")])
def test_mail_is_decoded_whatever_ends_its_lines(padding, line_end):
    first, second = sections(re.sub(rb"(?<=.)\n", padding + b"\n", ENCODED).replace(b"\n", line_end), "a.mbox")
    assert first.text.endswith("The café pays 140 €.")
    assert second.text.endswith("Locker 318.")


def test_a_followed_mailbox_that_is_emptied_loses_its_messages(bot, tmp_path):
    (tmp_path / "mail").mkdir()
    (mailbox := tmp_path / "mail" / "inbox.mbox").write_bytes(make_mbox(make_email(FIRST)))
    bot.add(mailbox.parent, follow=True)
    assert bot.search("boiler")
    mailbox.write_bytes(b"")
    assert not bot.sync().skipped
    assert not bot.search("boiler")
