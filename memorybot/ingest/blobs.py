"""Takes embedded base64 out of text. Nobody searches for it, and one picture can make a thousand passages."""

import re

_MARK = "[base64 left out]"
_SHORTEST = 800  # characters, outside a data: address. A public key or a token is shorter, and may be looked up
_DIGIT = "[A-Za-z0-9+/]"
# Between the lines of a blob: a line break with any quotes or margin round it, or one that is escaped in a string.
_BREAK = r"""(?:(?:\\r)?\\n|["',+\\ ]{0,4}+\n[ \t]*+(?:b?["']|[#>] )?){1,2}+"""
_RUN = rf"(?:{_DIGIT}|\\/)"
_BLOB = re.compile(
    rf"(?<!{_DIGIT}){_RUN}{{40,}}+(?:{_BREAK}{_RUN}{{60,}}+)*+"
    rf"(?:{_BREAK}(?:{_DIGIT}{{1,59}}+=|{_DIGIT}{{16,59}}+))?={{0,2}}"
)
_LONG_RUN = re.compile(rf"{_DIGIT}{{40}}")
_ARMOUR = re.compile(r"-----[A-Z0-9 ]++-----")
_LAST_LINE = re.compile(rf"(?:{_DIGIT}{{4}}){{0,3}}")  # too short to be told from a word
_KINDS = [re.compile(kind) for kind in ("[G-Z]", "[g-z]", "[0-9]")]


def without_base64(text: str) -> str:
    """Put a mark in place of each blob. Every line keeps its number, and a text that is nothing else stays whole."""
    if not _LONG_RUN.search(text):
        return text
    rest = _BLOB.sub(_replacement, text)
    return rest if _has_words(rest) else text


def is_base64(text: str) -> bool:
    """Whether a text is a long blob and nothing else."""
    return _MARK in (rest := _BLOB.sub(_replacement, text)) and not _has_words(rest)


def _has_words(rest: str) -> bool:
    return not _LAST_LINE.fullmatch(_ARMOUR.sub("", rest.replace(_MARK, "")).strip())


def _replacement(blob: re.Match[str]) -> str:
    is_blob = blob.string.endswith("base64,", 0, blob.start()) or _looks_encoded(blob[0])
    return _MARK + "\n" * blob[0].count("\n") if is_blob else blob[0]


def _looks_encoded(run: str) -> bool:
    """Hashes, genes and numbers lack a kind of character, and a list of long names has few capitals."""
    sample = run[:10_000]
    is_mixed = all(kind.search(run) for kind in _KINDS) and 4 * sum(map(str.isupper, sample)) > len(sample)
    return len(run) >= _SHORTEST and is_mixed
