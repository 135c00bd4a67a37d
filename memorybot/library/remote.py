"""Takes web pages and videos into a store."""

from contextlib import closing

from memorybot.errors import SourceError
from memorybot.events import Events, Notice, Progress
from memorybot.ingest.crawl import Skipped, crawl
from memorybot.ingest.youtube import fetch_transcript, video_id
from memorybot.library.intake import Intake


def add_address(intake: Intake, address: str, language: str) -> Events:
    """A video's transcript, or else that one page."""
    if video := video_id(address):
        yield from add_video(intake, video, language)
    else:
        yield from add_site(intake, address, "body", max_pages=1, min_characters=0)


def add_site(intake: Intake, url: str, selector: str, max_pages: int, min_characters: int) -> Events:
    try:
        with closing(crawl(url, selector, max_pages, min_characters)) as results:
            for result in results:
                if isinstance(result, Progress):
                    yield result
                elif isinstance(result, Skipped):
                    failure = intake.skip(result.address, result.error)
                    yield failure if result.is_failure else Notice(failure.error.message)
                else:
                    yield from intake.add_fetched(result)
        if not (intake.report.added or intake.report.updated or intake.report.unchanged):
            raise SourceError("No page of it could be added.", "Lower MIN_CHARS, or choose another selector.")
    except SourceError as error:
        yield intake.skip(url, error)


def add_video(intake: Intake, video: str, language: str) -> Events:
    yield Progress("Fetching the transcript")
    try:
        yield from intake.add_fetched(fetch_transcript(video, language))
    except SourceError as error:
        yield intake.skip(f"the video {video}", error)
