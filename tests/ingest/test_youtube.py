import subprocess
import sys

import pytest
import requests

from memorybot.errors import SourceError
from memorybot.ingest.split import PASSAGE_BYTES
from memorybot.ingest.youtube import TIMEOUT_SECONDS, fetch_transcript, video_id
from memorybot.types import Fetched, Section
from tests.support.youtube import ADDRESS, VIDEO, fake_youtube


@pytest.fixture
def youtube():
    with fake_youtube() as youtube:
        yield youtube


@pytest.mark.parametrize(
    "link",
    [
        " ID\n",
        "https://www.youtube.com/watch?v=ID",
        "HTTP://YouTube.com/watch?app=desktop&v=ID&list=PL1#t=3",
        "m.youtube.com/watch?v=ID&next=https://example.com",
        "https://music.youtube.com/watch?v=ID",
        "youtu.be/ID?si=abc",
        "https://youtu.be/ID&t=5",
        "youtube.com/shorts/ID/",
        "https://www.youtube.com/live/ID?feature=share",
        "//www.youtube-nocookie.com/embed/ID?start=4",
        "www.youtube.com/v/ID",
    ],
)
def test_links_to_a_video(link):
    assert video_id(link.replace("ID", VIDEO)) == VIDEO


@pytest.mark.parametrize(
    "link",
    [
        "",
        "IDx",
        "notes/ID",
        "https://notyoutube.com/watch?v=ID",
        "https://youtube.com.example.com/watch?v=ID",
        "https://youtube.com@example.com/watch?v=ID",
        "https://example.com/youtu.be/ID",
        "ftp://youtube.com/watch?v=ID",
        "youtube.com/watch?v=IDx",
        "youtube.com/playlist?list=ID",
        "youtube.com/embed/videoseries?list=PL1",
        "http://[",
    ],
)
def test_anything_else_is_no_video(link):
    assert video_id(link.replace("ID", VIDEO)) is None


def test_the_library_loads_only_for_a_fetch():
    code = "import sys, memorybot.ingest.youtube; sys.exit('youtube_transcript_api' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_transcript_has_its_title_and_a_link_with_the_time(youtube):
    youtube.add_captions([(90, " "), (93.7, "It's rain\nwater"), (96, "& café")])
    section = Section("It's rain water & café", place=f"{ADDRESS}&t=93s")
    assert fetch_transcript(VIDEO, "en") == Fetched(ADDRESS, "Growing orchids", (section,))
    assert youtube.timeouts == [TIMEOUT_SECONDS] * 3
    youtube.title = ""
    assert fetch_transcript(VIDEO, "en").title == VIDEO


def test_each_run_of_snippets_fits_a_passage_and_links_to_its_start(youtube):
    snippets = [(second, f"{second} 漢字漢字漢字") for second in range(300)]
    youtube.add_captions(snippets)
    sections = fetch_transcript(VIDEO, "en").sections
    assert " ".join(section.text for section in sections) == " ".join(text for _, text in snippets)
    assert len(sections) == 6
    for section in sections:
        assert len(section.text.encode()) <= PASSAGE_BYTES
        assert section.place == f"{ADDRESS}&t={section.text.split()[0]}s"


@pytest.mark.parametrize(
    ("language", "best_first"),
    [
        ("en", ["en", "en-GB", "en auto", "en-US auto", "de", "fr auto"]),
        ("pt-BR", ["pt-BR", "pt", "pt-PT", "pt auto", "en"]),
    ],
)
def test_the_best_captions_are_chosen(youtube, language, best_first):
    for name in reversed(best_first):
        youtube.add_captions([(0, name)], name.split()[0], automatic="auto" in name)
        assert fetch_transcript(VIDEO, language).sections[0].text == name


@pytest.mark.parametrize(
    ("status", "reason", "message"),
    [
        ("OK", None, "no captions, or they are disabled"),
        ("LOGIN_REQUIRED", "This video is private", "The video is private"),
        ("LOGIN_REQUIRED", "Sign in to confirm you’re not a bot", "blocking requests"),
        ("LOGIN_REQUIRED", "This video may be inappropriate for some users.", "age-restricted"),
        ("ERROR", "This video is unavailable", "is unavailable: it was removed"),
        ("UNPLAYABLE", "Members only.", r"will not play the video \(Members only\)"),
    ],
)
def test_a_refusal_names_its_cause(youtube, status, reason, message):
    youtube.playability = {"status": status, "reason": reason}
    with pytest.raises(SourceError, match=message):
        fetch_transcript(VIDEO, "en")


@pytest.mark.parametrize(
    ("path", "reply", "message"),
    [
        ("/watch", (429, ""), "blocking requests"),
        ("/watch", (503, ""), r"an error \(503 Server Error"),
        ("/watch", requests.ConnectionError(), "cannot be reached"),
        ("/watch", requests.ReadTimeout(), "did not answer within 30 seconds"),
        ("/watch", (200, "<html>"), "empty or broken"),
        ("/youtubei/v1/player", (200, "<html>"), "empty or broken"),
        ("/youtubei/v1/player", (200, "{}"), "empty or broken"),
        ("/api/timedtext", (200, ""), "empty or broken"),
        ("/api/timedtext", (200, "<transcript/>"), "captions are empty"),
    ],
)
def test_a_failed_request_names_its_cause(youtube, path, reply, message):
    youtube.add_captions([(0, "Hello")])
    youtube.replies[path] = reply
    with pytest.raises(SourceError, match=message):
        fetch_transcript(VIDEO, "en")
