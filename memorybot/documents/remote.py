"""Takes web pages and videos into a store."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace

from memorybot.documents.ingestion import Ingestion
from memorybot.errors import SourceError
from memorybot.events import Events, Notice, Progress
from memorybot.ingest import web
from memorybot.ingest.crawl import Gone, Skipped, crawl
from memorybot.ingest.page import MAIN_TEXT
from memorybot.ingest.youtube import fetch_transcript, video_id
from memorybot.redaction import without_password


def add_address(ingestion: Ingestion, address: str, language: str) -> Events:
    """A video's transcript, or else the main text of that one page."""
    if video := video_id(address):
        yield from add_video(ingestion, video, language)
    else:
        yield from add_site(ingestion, address, MAIN_TEXT, max_pages=1, min_characters=0)


def add_site(ingestion: Ingestion, url: str, selector: str, max_pages: int, min_characters: int) -> Events:
    keys = (entry.key for entry in ingestion.store.sources.entries())
    known = [web.parse_address(key) for key in keys if key.startswith(("http://", "https://"))]
    spellings: dict[str, list[str]] = defaultdict(list)
    for address in known:
        spellings[web.identity(address)].append(str(address))
    try:
        with closing(crawl(url, selector, max_pages, min_characters, known, ingestion.limits)) as results:
            for result in results:
                if isinstance(result, Progress):
                    yield result
                elif isinstance(result, Skipped):
                    failure = ingestion.skip(result.address, result.error)
                    yield failure if result.is_failure else Notice(failure.error.message)
                elif isinstance(result, Gone):
                    yield from _remove_gone(ingestion, result.address)
                else:
                    _move_to(ingestion, result.address, spellings[web.identity(web.parse_address(result.address))])
                    yield from ingestion.add_fetched(result)
        if not (ingestion.report.added or ingestion.report.updated or ingestion.report.unchanged):
            raise SourceError("No page of it could be added.", "Lower MIN_CHARS, or choose another selector.")
    except SourceError as error:
        yield ingestion.skip(without_password(url), error)


def add_video(ingestion: Ingestion, video: str, language: str) -> Events:
    yield Progress("Fetching the transcript")
    try:
        yield from ingestion.add_fetched(fetch_transcript(video, language))
    except SourceError as error:
        yield ingestion.skip(f"the video {video}", error)


def _remove_gone(ingestion: Ingestion, address: str) -> Events:
    if ingestion.store.sources.get(address):
        ingestion.store.sources.remove([address])
        ingestion.report.removed.append(address)
        yield Notice(f"Removed {address} from the store: the site no longer has it.")


def _move_to(ingestion: Ingestion, address: str, spellings: Sequence[str]) -> None:
    """Keep a page once, under the address that has just worked."""
    sources = ingestion.store.sources
    for spelling in spellings:
        if spelling != address and (entry := sources.get(spelling)):
            if sources.get(address):
                sources.remove([spelling])
            else:
                sources.update({spelling: replace(entry, key=address)})
