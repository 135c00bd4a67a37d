"""Fetches a YouTube video's captions, cited by links that start playing at the right second."""

import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING
from urllib.parse import parse_qs, urlsplit

from memorybot.errors import SourceError
from memorybot.ingest.split import PASSAGE_BYTES
from memorybot.text import one_line
from memorybot.types import Fetched, Section

if TYPE_CHECKING:
    from youtube_transcript_api import FetchedTranscriptSnippet, Transcript

TIMEOUT_SECONDS = 30

_ID = re.compile(r"[A-Za-z0-9_-]{11}")
_HOST = re.compile(r"(?:(?:www|m|music)\.)?youtube(?:-nocookie)?\.com")
# Embedded playlists and channels have words in that place, which happen to be as long as an id.
_PATH_WITH_ID = re.compile(r"/(?:shorts|live|embed|v)/(?!videoseries|live_stream)([^/]*)")
_BY_HAND = "copy its transcript from YouTube into a text file and add that."


def video_id(text: str) -> str | None:
    """Return the id in a link to a video, the text itself if it is an id, or else None."""
    text = text.strip()
    if _ID.fullmatch(text):
        return text
    try:
        link = urlsplit(text if re.match(r"(?i:https?:)?//", text) else f"//{text}")
    except ValueError:
        return None
    host, path, found = link.hostname or "", link.path.rstrip("/"), ""
    if link.username is not None:
        return None
    if host in ("youtu.be", "www.youtu.be"):
        found = path[1:].partition("&")[0]  # people append "&t=5" to these too
    elif _HOST.fullmatch(host):
        if path == "/watch":
            found = parse_qs(link.query).get("v", [""])[0]
        elif match := _PATH_WITH_ID.fullmatch(path):
            found = match[1]
    return found if _ID.fullmatch(found) else None


def fetch_transcript(video: str, language: str) -> Fetched:
    """Fetch a video's captions, in the given language if it has them."""
    from youtube_transcript_api import YouTubeTranscriptApi

    from memorybot.ingest.youtube_session import Session

    address = f"https://www.youtube.com/watch?v={video}"
    with Session(TIMEOUT_SECONDS) as session:
        try:
            tracks = YouTubeTranscriptApi(http_client=session).list(video)
            track = min(tracks, key=lambda track: _rank(track, language), default=None)
            sections = tuple(_sections(track.fetch(), address)) if track else ()
        except Exception as error:  # the library lets through whatever an unexpected reply makes its parsers raise
            raise _to_source_error(error) from error
    if not sections:
        raise SourceError("The video's captions are empty.", "Add a text about the video instead.")
    return Fetched(address, session.title or video, sections)


def _rank(track: "Transcript", language: str) -> tuple[bool, bool, bool, bool]:
    """Sort key for caption tracks, best first: the right language, then written by a person, then the region."""
    wanted, offered = language.lower().replace("_", "-"), track.language_code.lower()
    base = wanted.partition("-")[0]
    return offered.partition("-")[0] != base, track.is_generated, offered != wanted, offered != base


def _sections(snippets: Iterable["FetchedTranscriptSnippet"], address: str) -> Iterator[Section]:
    """Join captions into sections of one passage each, placed by a link to their first second."""
    text, place = "", ""
    for snippet in snippets:
        if not (words := one_line(snippet.text)):
            continue
        if text and len(f"{text} {words}".encode()) <= PASSAGE_BYTES:
            text = f"{text} {words}"
            continue
        if text:
            yield Section(text, place=place)
        text, place = words, f"{address}&t={int(snippet.start)}s"
    if text:
        yield Section(text, place=place)


def _to_source_error(error: Exception) -> SourceError:
    """Turn an exception from the library into an error with a cause and a hint."""
    import requests
    import youtube_transcript_api as api

    from memorybot.network import connection_error

    match error:
        case api.TranscriptsDisabled():
            return SourceError("The video has no captions, or they are disabled.", "Add a text about it instead.")
        case api.RequestBlocked():
            return SourceError(
                "YouTube is blocking requests from your IP address.",
                "Try again later, or from another network: VPNs and cloud servers are often blocked.",
            )
        case api.AgeRestricted():
            return SourceError("The video is age-restricted, and memorybot cannot sign in.", f"Sign in, {_BY_HAND}")
        case api.VideoUnavailable():
            return SourceError("The video is unavailable: it was removed, or never existed.", "Check the link.")
        case api.VideoUnplayable():
            reason = one_line(" ".join([error.reason or "", *error.sub_reasons]), 200).rstrip(".")
            if "private" in reason.lower():
                return SourceError("The video is private.", "Ask its owner to make it public or unlisted.")
            return SourceError(
                f"YouTube will not play the video ({reason or 'no reason given'}).", f"If you can watch it, {_BY_HAND}"
            )
        case api.PoTokenRequired() | api.FailedToCreateConsentCookie():
            return SourceError("YouTube gives this video's captions only to a browser.", f"Open it, {_BY_HAND}")
        case api.YouTubeRequestFailed():
            status = error.reason.partition(" for url")[0].rstrip(": ")
            return SourceError(f"YouTube answered with an error ({one_line(status, 100)}).", "Try again later.")
        case requests.Timeout():
            return SourceError(f"YouTube did not answer within {TIMEOUT_SECONDS} seconds.", "Try again later.")
        case requests.ConnectionError():
            unreachable = SourceError("YouTube cannot be reached.", "Check your network connection.")
            return connection_error(error, "https://www.youtube.com", SourceError) or unreachable
    return SourceError(
        "YouTube's reply was empty or broken.", "Try again later. If it lasts, upgrade youtube-transcript-api."
    )
