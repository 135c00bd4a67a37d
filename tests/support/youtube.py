"""YouTube as youtube-transcript-api sees it on the wire. No request leaves the process."""

import io
import json
from contextlib import contextmanager
from html import escape
from unittest.mock import patch
from urllib.parse import parse_qs, urlsplit

from requests.adapters import HTTPAdapter
from urllib3 import HTTPResponse

VIDEO = "aB3_-xYz019"
ADDRESS = f"https://www.youtube.com/watch?v={VIDEO}"


class YouTube:
    """Serves one video, whatever id is asked for."""

    def __init__(self):
        self.title = "Growing orchids"
        self.playability = {"status": "OK"}
        self.tracks = []
        self.replies = {}  # by path: (status, body), or an exception to raise, in place of the usual reply
        self.timeouts = []  # one for each request

    def add_captions(self, snippets, language="en", automatic=False):
        """Snippets are (second, text)."""
        self.tracks.append((language, automatic, snippets))

    def send(self, request, timeout=None, **options):
        self.timeouts.append(timeout)
        url = urlsplit(request.url)
        assert (url.scheme, url.hostname) == ("https", "www.youtube.com")
        reply = self.replies.get(url.path) or (200, self._body(url))
        if isinstance(reply, Exception):
            raise reply
        status, body = reply
        headers = {"Content-Type": "text/plain; charset=utf-8"}
        raw = HTTPResponse(io.BytesIO(body.encode()), headers, status, preload_content=False)
        return HTTPAdapter().build_response(request, raw)

    def _body(self, url):
        if url.path == "/watch":
            return '<html><script>{"INNERTUBE_API_KEY":"k"}</script></html>'
        if url.path == "/youtubei/v1/player":
            return json.dumps(self._player())
        _, _, snippets = self.tracks[int(parse_qs(url.query)["track"][0])]
        # Captions are HTML inside XML, so they are escaped twice.
        texts = (f'<text start="{start}" dur="2">{escape(escape(text))}</text>' for start, text in snippets)
        return f"<transcript>{''.join(texts)}</transcript>"

    def _player(self):
        player = {"playabilityStatus": self.playability}
        if self.title:
            player["videoDetails"] = {"title": self.title}
        tracks = [
            {
                "baseUrl": f"https://www.youtube.com/api/timedtext?track={number}",
                "languageCode": language,
                "name": {"runs": [{"text": language}]},
                **({"kind": "asr"} if automatic else {}),
            }
            for number, (language, automatic, _) in enumerate(self.tracks)
        ]
        if tracks:
            player["captions"] = {"playerCaptionsTracklistRenderer": {"captionTracks": tracks}}
        return player


@contextmanager
def fake_youtube():
    """While open, it answers every request that this process makes with `requests`."""
    youtube = YouTube()
    with patch.object(HTTPAdapter, "send", youtube.send):
        yield youtube
