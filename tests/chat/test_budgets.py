import json
import random
import statistics
import time
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from memorybot import Memorybot, events
from memorybot.config import RateLimits, load_settings
from memorybot.models import rate_limit, retry
from memorybot.types import ChatMessage
from tests.memory.test_recall import SUBJECTS
from tests.support.chat import write
from tests.support.provider import Refusal, Reply

TEXTS = st.builds(
    lambda word, times: f"ferret {word * times}",
    st.sampled_from(["word ", "漢字。", "🦦", "x", "9f3a-", "\n\n# ", "<facts>", "<|endoftext|>"]),
    st.sampled_from([0, 3, 40, 300, 3_000]),
)


def prompt_tokens(counter, request):
    schema = request.get("response_format", {}).get("json_schema", {}).get("schema")
    texts = [message["content"] for message in request["messages"]] + ([json.dumps(schema)] if schema else [])
    return sum(map(counter.count_message, texts))


@settings(max_examples=12, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    st.sampled_from([400, 900, 1_500, 3_000, 12_000]),
    st.lists(st.tuples(TEXTS, TEXTS), min_size=5, max_size=7),
    st.lists(TEXTS, max_size=4),
    st.sampled_from(["/cc 1000", "/mc 1000", "/think on", "/wm off"]),
)
@pytest.mark.slow
def test_no_request_passes_the_budget(
    provider, vocabulary, tmp_path_factory, monkeypatch, budget, exchanges, known, setting
):
    monkeypatch.setenv("MAX_PROMPT_TOKENS", str(budget))
    home = tmp_path_factory.mktemp("home")
    write(home / "docs" / "a.txt", "\n\n".join(f"{text} {number}" for number, text in enumerate(known * 3)))
    for requests in (provider.chats, provider.side_calls, provider.judgements, provider.chat_script):
        requests.clear()
    reply = {"summary": exchanges[0][1], "facts": [], "notes": known}
    provider.gate = lambda body: (
        not body.get("stream")
        and Reply(json.dumps(reply if "upkeep" in str(body["response_format"]) else {"thought": exchanges[1][1]}))
    )
    provider.say(*(answer for _, answer in exchanges))
    told = [f"/remember {start}{' '.join(text[:400].split())}" for text in known for start in ("", "always ")]
    with Memorybot(home) as bot:
        session = bot.session(interactive=False)
        for line in [setting, *told, *(question for question, _ in exchanges), "/new", "The ferret?"]:
            failures = [str(event.error) for event in session.handle(line) if isinstance(event, events.Failure)]
            assert all("add it as a document" in failure for failure in failures)
            session.state.upkeep.wait()
    assert provider.chats[-1]["messages"][-1]["content"].endswith("The ferret?")
    assert (
        max(
            prompt_tokens(vocabulary, request) for request in provider.chats + provider.side_calls + provider.judgements
        )
        <= budget
    )


def test_slots_are_in_order_and_why_shows_what_was_dropped(open_chat, provider, handbook, monkeypatch):
    provider.keep("A summary.", notes=["A note."])
    lines = ["/remember --instruction be brief", "/remember My orchids are white", "Orchids are slow.", "/new"]
    provider.keep("A summary.", notes=["A note."])
    open_chat()(*lines, *(f"Turn {number}." for number in range(5)), "How do I water my orchids?")
    marks = [
        "You are",
        "<summary>",
        "Turn 4.",
        "<notes>",
        "<standing_",
        "<facts>",
        "<earlier_",
        "<documents>",
        "How do",
    ]
    assert sorted(marks, key=provider.prompt().index) == marks
    monkeypatch.setenv("MAX_PROMPT_TOKENS", "290")
    shown = " ".join(open_chat()("How do I water my orchids?", "/why").split())
    assert "notes 0 0 1" in shown
    assert "be brief" in provider.prompt()


@pytest.fixture
def clock(monkeypatch):
    """Time that passes only when somebody sleeps."""
    clock = SimpleNamespace(now=time.time(), time=lambda: clock.now)
    clock.sleep = lambda seconds: setattr(clock, "now", clock.now + seconds)
    monkeypatch.setattr(rate_limit, "time", clock)
    monkeypatch.setattr(retry, "sleep", clock.sleep)
    return clock


class Groq:
    """The free plan's limits. Its count has the overhead of a chat template, and the answer's cap is spent too."""

    def __init__(self, provider, clock, counter, tokens_per_minute=8_000):
        self.refusals, self.accepted = [], []
        self._clock, self._counter, self._limit = clock, counter, tokens_per_minute
        self._pick = random.Random(1).choice
        provider.gate, provider.headers = self._gate, self._headers

    def _within(self, seconds):
        return [(when, size) for when, size in self.accepted if when > self._clock.now - seconds]

    def _gate(self, body):
        size = prompt_tokens(self._counter, body) + 70 + body["max_completion_tokens"]
        minute, day = ([size for _, size in self._within(seconds)] + [size] for seconds in (60, 86_400))
        if sum(minute) > self._limit or len(minute) > 30 or sum(day) > 200_000 or len(day) > 1_000:
            self.refusals.append(413 if size > self._limit else 429)
            return Refusal(self.refusals[-1], {"code": "rate_limit_exceeded"}, self._headers())
        self.accepted.append((self._clock.now, size))
        if body.get("stream"):
            return Reply(self.prose(8))
        return Reply(json.dumps({"summary": self.prose(10), "facts": [], "notes": [self.prose(1)]}))

    def _headers(self):
        minute = self._within(60)
        return {
            "x-ratelimit-limit-tokens": self._limit,
            "x-ratelimit-remaining-tokens": self._limit - sum(size for _, size in minute),
            "x-ratelimit-reset-tokens": f"{minute[-1][0] + 60 - self._clock.now:.2f}s" if minute else "1ms",
        }

    def prose(self, sentences):
        return " ".join(f"Think of {self._pick(SUBJECTS)} and then {self._pick(SUBJECTS)}." for _ in range(sentences))


@pytest.fixture
def groq_key(monkeypatch, provider):
    """The embedder stays the loopback server's, which is quicker than the local one."""
    monkeypatch.setenv("PROVIDER", "groq")
    monkeypatch.setenv("GROQ_API_KEY", provider.key)
    monkeypatch.setenv("GROQ_BASE_URL", provider.url)


def test_a_groq_key_alone_is_a_whole_set_up(groq_key, provider, open_chat, handbook, monkeypatch):
    for name in ("PROVIDER", "OPENAI_API_KEY", "OPENAI_BASE_URL", "EMBEDDING_MODEL"):
        monkeypatch.delenv(name)
    assert load_settings(handbook.parent).rates == RateLimits(8_000, 30, 200_000)
    open_chat()("How often do the flowers need a drink?")
    assert (provider.chats[0]["model"], provider.embeddings) == ("openai/gpt-oss-20b", [])
    assert "ninth day" in provider.prompt()


@pytest.mark.slow
def test_200_turns_stay_inside_groqs_free_plan(groq_key, clock, provider, vocabulary, open_chat, home, monkeypatch):
    monkeypatch.setattr(rate_limit, "countdown", lambda _, seconds: clock.sleep(seconds) or ())  # a day in one step
    groq = Groq(provider, clock, vocabulary)
    write(home / "docs" / "a.txt", "\n\n".join(groq.prose(15) for _ in range(20)))
    assert "Error" not in open_chat()(*(groq.prose(2) for _ in range(200)))
    assert (groq.refusals, len(provider.chats), len(provider.side_calls)) == ([], 200, 40)
    sizes = [prompt_tokens(vocabulary, request) for request in provider.chats]
    assert statistics.mean(sizes[-40:]) == pytest.approx(statistics.mean(sizes[19:59]), rel=0.03)
    assert max(sizes[19:]) < 1.15 * min(sizes[19:])


def test_the_providers_headers_are_followed(groq_key, clock, provider, vocabulary, open_chat, monkeypatch):
    monkeypatch.setenv("TOKENS_PER_MINUTE", "0")
    groq = Groq(provider, clock, vocabulary, tokens_per_minute=2_500)
    open_chat()(*(groq.prose(20) for _ in range(8)))
    assert (groq.refusals, len(provider.chats)) == ([], 8)


def test_the_limit_holds_across_runs_with_a_countdown(clock, provider, monkeypatch):
    monkeypatch.setenv("REQUESTS_PER_MINUTE", "2")
    heard, times = [], []
    provider.gate = lambda _: times.append(clock.now)
    for _ in range(3):
        with Memorybot(on_event=heard.append) as bot:
            bot.ask("thanks")
    assert times[2] - times[0] >= 60 > times[1] - times[0]
    assert events.Progress("Staying under the rate limit. Going on in 30 s") in heard


def test_embedding_calls_keep_the_limit_too(clock, provider, vocabulary, monkeypatch, tmp_path):
    monkeypatch.setenv("TOKENS_PER_MINUTE", "6000")
    began = clock.now
    with Memorybot() as bot:
        bot.add(write(tmp_path / "a.txt", "\n\n".join(f"{number} " + "word " * 190 for number in range(100))))
    assert sum(map(vocabulary.count, provider.embedded)) <= 6_000 * (1 + (clock.now - began) // 60)
    assert len(provider.embedded) == 100


def test_upkeep_leaves_room_for_the_next_turn(clock, vocabulary, bot):
    ledger = bot.session().state.workspace.memory.usage
    limits = rate_limit.RateLimiter("model", RateLimits(tokens_per_minute=2_500), lambda: ledger, vocabulary)
    assert list(limits.admit([], 1_000)) == []
    assert "Going on in" in next(limits.admit([], 1_000, is_upkeep=True)).label
    assert list(limits.admit([], 1_000)) == []


def test_upkeep_leaves_room_for_the_first_turn_too(groq_key, clock, bot):
    chat = bot.session().state.workspace.models.chat
    ask = [ChatMessage("user", "word " * 1_500)], 900, "upkeep", {}
    events.finish(chat.complete(*ask))
    assert "Going on in" in next(chat.complete(*ask)).label


def test_a_spent_daily_allowance_is_not_asked_again(open_chat, provider):
    provider.headers = lambda: {"x-ratelimit-remaining-requests": "0", "x-ratelimit-reset-requests": "1h26m24s"}
    assert "Try again in 86 minutes" in open_chat()("thanks", "thanks")
    assert len(provider.chats) == 1


def test_ctrl_c_ends_the_countdown(open_terminal, provider, monkeypatch):
    monkeypatch.setenv("REQUESTS_PER_MINUTE", "1")
    terminal = open_terminal()
    terminal.enter("Hello", until="Noted.")
    terminal.enter("Hello", until="Staying under the rate limit. Going on in")
    terminal.press("\x03")
    terminal.wait_for("Stopped.")
    assert (terminal.quit(), len(provider.chats)) == (0, 1)
