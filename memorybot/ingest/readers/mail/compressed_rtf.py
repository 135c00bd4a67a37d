"""Unpacks the compressed RTF in which Outlook may hold a message's only body (MS-OXRTFCP)."""

_WINDOW = 4_096
_HEADER = 16
# What the window holds at the start.
_PRESET = (
    rb"{\rtf1\ansi\mac\deff0\deftab720{\fonttbl;}{\f0\fnil \froman \fswiss \fmodern \fscript \fdecor MS Sans Serif"
    rb"SymbolArialTimes New RomanCourier{\colortbl\red0\green0\blue0"
    b"\r\n"
    rb"\par \pard\plain\f0\fs20\b\i\u\tab\tx"
)


def decompress(data: bytes) -> bytes:
    if data[8:12] == b"MELA":  # not compressed after all
        return data[_HEADER:]
    text, stream = bytearray(_PRESET), iter(data[_HEADER:])
    for flags in stream:
        for bit, byte in zip(range(8), stream, strict=False):
            if not flags >> bit & 1:
                text.append(byte)
                continue
            offset, length = divmod(byte << 8 | next(stream, 0), 16)
            if not (distance := (len(text) - offset) % _WINDOW):
                return bytes(text[len(_PRESET) :])
            for _ in range(length + 2):
                text.append(text[-distance])
    return bytes(text[len(_PRESET) :])
