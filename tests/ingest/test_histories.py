import io
import json
import zipfile

import pytest
import zstandard

from memorybot.config import Limits
from memorybot.errors import SourceError
from memorybot.ingest.history import streams
from memorybot.ingest.history.files import read_history
from memorybot.types import Skipped, Thread
from tests.support.chat import write
from tests.support.transcripts import (
    GEMINI_HEADER,
    SESSION,
    START,
    at,
    chatgpt_conversation,
    claude_line,
    claude_session,
    codex_event,
    codex_item,
    codex_line,
    codex_meta,
    gemini_line,
    llm_log,
    write_lines,
)


class Read:
    def __init__(self, path, **limits):
        items = list(read_history(path, Limits(**limits)))
        self.threads = [one for one in items if isinstance(one, Thread) and one.messages]
        self.said = [f"{message.role[0]}: {message.text}" for one in self.threads for message in one.messages]
        self.origins = [str(one.origin) for one in self.threads]
        self.skipped = sum(one.count for one in items if isinstance(one, Skipped))
        self.errors = [str(one) for one in items if isinstance(one, SourceError)]


def text(words):
    return {"type": "text", "text": words}


def zipped(files):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def test_claude_code_keeps_what_was_said_on_the_kept_branch(tmp_path):
    queued = {"type": "queued_command", "commandMode": "prompt", "prompt": "In spring."}
    lines = [
        {"type": "summary", "summary": "x", "leafUuid": "u1"},
        claude_line(1, "user", "x", isMeta=True),
        claude_line(2, "user", [text("<ide_selection>x</ide_selection>"), text("When do bees swarm?")]),
        claude_line(3, "assistant", [{"type": "thinking", "thinking": "x"}, text("I will look.")], reply="r"),
        claude_line(4, "assistant", [{"type": "tool_use", "input": {"text": "x"}}], reply="r"),
        claude_line(5, "assistant", [text("Both logs.")], reply="r"),
        claude_line(6, "user", [{"type": "tool_result", "content": [text("x")]}], parent=4),
        claude_line(7, "attachment", attachment=queued),
        claude_line(8, "attachment", attachment={**queued, "prompt": "x", "origin": {"kind": "task"}}),
        claude_line(9, "assistant", [text("In May.")]),
        claude_line(10, "user", "Rewound."),
        claude_line(11, "user", "<command-name>/clear</command-name>", parent=9),
        claude_line(12, "user", "x", origin={"kind": "coordinator"}),
        claude_line(13, "assistant", [text("x")], isApiErrorMessage=True),
        claude_line(14, "assistant", message={"model": "<synthetic>", "content": [text("x")]}),
        claude_line(15, "user", "<system-reminder>\nx\n</system-reminder>\nAnd <b>wasps</b>?"),
        claude_line(16, "user", [text("[Request interrupted by user]")]),
        claude_line(17, "user", "x", parent=None, isSidechain=True),
    ]
    read = Read(write_lines(tmp_path / "s.jsonl", lines))
    assert read.said == [
        "u: When do bees swarm?",
        "a: I will look.\n\nBoth logs.",
        "u: In spring.",
        "a: In May.",
        "u: And <b>wasps</b>?",
    ]
    assert (read.origins, read.skipped) == (["Claude Code, project apiary"], 0)


@pytest.mark.parametrize(("logical", "head"), [("u2", None), ("u6", "u2")])
def test_claude_code_reaches_behind_a_compaction_even_if_its_link_loops(tmp_path, logical, head):
    links = {"logicalParentUuid": logical, "compactMetadata": {"preservedSegment": {"headUuid": head}}}
    lines = [
        *claude_session("One?", "One.", "Rewound."),
        claude_line(4, "system", parent=None, subtype="compact_boundary", **links),
        claude_line(5, "user", "x", isCompactSummary=True),
        claude_line(6, "user", "Two?"),
    ]
    assert Read(write_lines(tmp_path / "s.jsonl", lines)).said == ["u: One?", "a: One.", "u: Two?"]


@pytest.mark.parametrize("first", [{}, {"subtype": "compact_boundary", "logicalParentUuid": "elsewhere"}])
def test_claude_code_leaves_out_a_rewound_turn_when_the_root_is_in_another_file(tmp_path, first):
    lines = [
        claude_line(1, "system", parent=99, **first),
        claude_line(2, "user", "One?"),
        claude_line(3, "user", "Rewound."),
        claude_line(4, "user", "Two?", parent=2),
    ]
    assert Read(write_lines(tmp_path / "s.jsonl", lines)).said == ["u: One?", "u: Two?"]


def test_a_transcript_that_a_crash_ended_in_zeros(tmp_path):
    path = write_lines(tmp_path / "s.jsonl", claude_session("One?", "One."))
    path.write_bytes(path.read_bytes() + b'{"text": "\xe6' + bytes(4_096))
    read = Read(path)
    assert (read.said, read.skipped) == (["u: One?", "a: One."], 1)


def test_early_codex_has_its_context_among_the_events(tmp_path):
    lines = [
        codex_meta(),
        codex_event(1, "user", "<environment_context>x</environment_context>", kind="environment_context"),
        {**codex_event(2, "user", "One?", kind="plain"), "ordinal": None},
    ]
    assert Read(write_lines(tmp_path / "s.jsonl", lines)).said == ["u: One?"]


def test_an_unknown_or_broken_record_is_counted_and_breaks_no_chain(tmp_path, monkeypatch):
    monkeypatch.setattr(streams, "_LONGEST_LINE", 3_000)
    lines = [
        *claude_session("One?", "One."),
        claude_line(3, "hologram"),
        json.dumps(claude_line(4, "user", "x"))[:50],
        claude_line(5, "user", "x" * 10_000),
        claude_line(6, "user", 7),
        "[" * 2_500,
        claude_line(7, "user", "Two?"),
    ]
    read = Read(write_lines(tmp_path / "s.jsonl", lines))
    assert (read.said, read.skipped, read.errors) == (["u: One?", "a: One.", "u: Two?"], 5, [])


@pytest.mark.parametrize("said", [codex_event, codex_item])
@pytest.mark.parametrize("is_packed", [False, True])
def test_codex(tmp_path, said, is_packed):
    lines = [
        codex_meta(),
        codex_line(1, "response_item", type="message", role="user", content=[text("x")]),
        said(2, "user", "# Context from my IDE setup:\nx\n## My request for Codex:\nOne?"),
        said(3, "agent", "x", phase="commentary"),
        said(4, "agent", "One.", phase="final_answer"),
        said(5, "user", "x"),
        said(6, "agent", "x"),
        codex_line(7, "event_msg", type="thread_rolled_back", num_turns=1),
        codex_line(8, "compacted", message="x"),
        codex_line(9, "hologram"),
        said(10, "user", "Two?"),
    ]
    path = write_lines(tmp_path / "rollout.jsonl", lines)
    if is_packed:
        frames = map(zstandard.compress, path.read_bytes().splitlines(keepends=True))
        path = write(tmp_path / "rollout.jsonl.zst", b"".join(frames))
    read = Read(path)
    assert (read.said, read.origins, read.skipped) == (["u: One?", "a: One.", "u: Two?"], ["Codex, project apiary"], 1)


@pytest.mark.parametrize("kept", [0, 2, 4, 30, -1])
@pytest.mark.parametrize("is_given", [False, True])
def test_a_packed_transcript_that_is_cut_in_its_first_block_says_so(tmp_path, kept, is_given):
    whole = write_lines(tmp_path / "whole.jsonl", [codex_meta(), codex_item(1, "user", "One?")])
    cut = write(tmp_path / "rollout.jsonl.zst", zstandard.compress(whole.read_bytes())[:kept])
    try:
        errors = Read(cut if is_given else tmp_path).errors
    except SourceError as error:
        errors = [str(error)]
    assert ["rollout.jsonl.zst is cut short" in error for error in errors] == [True]


@pytest.mark.parametrize("flush", [zstandard.COMPRESSOBJ_FLUSH_BLOCK, zstandard.COMPRESSOBJ_FLUSH_FINISH])
def test_a_packed_transcript_keeps_all_that_comes_before_a_cut(tmp_path, flush):
    lines = [codex_meta(), *(codex_item(1, "user", f"Line {number}?") for number in range(300))]
    packer = zstandard.ZstdCompressor().compressobj()
    packed = packer.compress(write_lines(tmp_path / "a.jsonl", lines).read_bytes()) + packer.flush(flush)
    next_frame = packed[:20] if flush == zstandard.COMPRESSOBJ_FLUSH_FINISH else b""
    read = Read(write(tmp_path / "a.jsonl.zst", packed + next_frame))
    assert read.said == Read(tmp_path / "a.jsonl").said
    assert ["is cut short" in error for error in read.errors] == [True]


def test_a_codex_rewind_abandons_the_end_of_the_earlier_file(tmp_path):
    first = [codex_meta(), codex_item(1, "user", "One?"), codex_item(2, "user", "Rewound.")]
    second = [
        codex_meta(history_base={"thread_id": SESSION, "end_ordinal_exclusive": 2}),
        codex_item(3, "user", "Two?"),
    ]
    write_lines(tmp_path / f"07/rollout-2025-04-07T12-00-00-{SESSION}.jsonl", first)
    write_lines(tmp_path / f"08/rollout-2025-04-08T12-00-00-{SESSION}_{SESSION[:-1]}2.jsonl", second)
    assert Read(tmp_path).said == ["u: One?", "u: Two?"]


@pytest.mark.parametrize("is_old", [False, True])
def test_gemini_cli(tmp_path, is_old):
    messages = [
        gemini_line(1, "user", [{"text": "<session_context>x</session_context>"}]),
        gemini_line(2, "user", [{"text": "See @a.md"}, {"text": "x"}], displayContent=[{"text": "See @a.md"}]),
        gemini_line(3, "gemini", "Se"),
        gemini_line(3, "gemini", [{"text": "x", "thought": True}, {"text": "Seen."}]),
        gemini_line(4, "user", [{"functionResponse": {"response": {"output": "x"}}}]),
        gemini_line(5, "user", "/chat save x"),
        gemini_line(6, "user", "Here: <state_snapshot>x</state_snapshot>"),
        gemini_line(7, "info", "x"),
        gemini_line(8, "user", "x"),
        gemini_line(9, "gemini", "x"),
        {"$rewindTo": "g8"},
        {"$set": {"messages": [gemini_line(10, "user", "x")]}},
        gemini_line(11, "user", "/etc/hosts is empty.\n--- Content from referenced files ---\nx"),
    ]
    write(tmp_path / "tmp/a1/.project_root", "/home/ann/apiary\n")
    if is_old:
        write(tmp_path / "tmp/a1/chats/session-1.json", json.dumps({**GEMINI_HEADER, "messages": messages}, indent=2))
    else:
        write_lines(tmp_path / "tmp/a1/chats/session-1.jsonl", [GEMINI_HEADER, *messages])
    read = Read(tmp_path)
    assert read.said == ["u: See @a.md", "a: Seen.", "u: /etc/hosts is empty."]
    assert (read.origins, read.skipped) == (["Gemini CLI, project apiary"], 0)


def test_llm_has_old_rows_and_new_turns_in_utc(tmp_path):
    both = ("2", "c", "Two?", "", "2025-04-07T12:01:00+00:00")
    old = [("1", "c", "One?", "One.", "2025-04-07T12:00:00"), both, ("4", None, "x", "x", "never")]
    path = llm_log(tmp_path / "a #1?" / "logs.db", old, [both, ("3", "c", "", "Two.", "2025-04-07T12:02:00+00:00")])
    before = path.read_bytes()
    for read in (Read(path), Read(tmp_path)):
        assert (read.said, read.origins, read.skipped) == (["u: One?", "a: One.", "u: Two?", "a: Two."], ["llm"], 1)
        assert read.threads[0].messages[0].time == START
    assert path.read_bytes() == before
    assert Read(llm_log(tmp_path / "old.db", old[:1])).said == ["u: One?", "a: One."]


@pytest.mark.parametrize("is_wrapped", [True, False])
def test_open_webui(tmp_path, is_wrapped):
    def node(parent, role, content, **more):
        return {"parentId": parent, "role": role, "content": content, "timestamp": START.timestamp(), **more}

    output = [{"type": kind, "content": [{"type": "output_text", "text": kind}]} for kind in ("reasoning", "message")]
    nodes = {
        "a": node(None, "user", "One?"),
        "b": node("a", "assistant", '<details type="tool_calls" done="true">\nx\n</details>\nOne.'),
        "c": node("b", "user", "Two?"),
        "d": node("c", "assistant", "", output=output),
        "e": node("c", "assistant", "x"),
    }
    chat = {"history": {"currentId": "d", "messages": nodes}, "messages": list(nodes.values())}
    read = Read(
        write(tmp_path / "chats.json", json.dumps([{"id": "1", **({"chat": chat} if is_wrapped else chat)}, 7]))
    )
    assert (read.said, read.origins, read.skipped) == (
        ["u: One?", "a: One.", "u: Two?", "a: message"],
        ["Open WebUI"],
        1,
    )


def test_takeout_among_other_products(tmp_path):
    def entry(title, minute, html=""):
        return {"header": "Gemini Apps", "title": title, "time": at(minute), "safeHtmlItem": [{"html": html}]}

    entries = [
        entry("Prompted\xa0Two?", 2, "<p>A &amp; <b>B</b>.</p><p>C.</p>"),
        entry("Gave feedback", 1),
        entry("Prompted One?", 1),
    ]
    files = {
        "Takeout/Aktivität/Gemini-Apps/Aktivität.json": json.dumps(entries),
        "Takeout/Aktivität/KI/Aktivität.json": json.dumps([{**entry("Searched for x", 1, "y"), "header": "AI Mode"}]),
        "Takeout/Aktivität/Suche/Aktivität.json": json.dumps([{"header": "Search", "title": "x", "time": at(1)}]),
    }
    read = Read(write(tmp_path / "takeout.zip", zipped(files)))
    assert (read.said, read.origins, read.skipped) == (["u: One?", "u: Two?", "a: A & B.\n\nC."], ["Gemini"], 1)
    assert read.errors == []
    (error,) = Read(write(tmp_path / "a.json", json.dumps([entry("Gefragt: Eins?", 1)]))).errors
    assert "set the Google account to English" in error


def test_a_whole_home_folder_gives_only_main_sessions(tmp_path):
    write_lines(tmp_path / ".claude/projects/-home-ann/s.jsonl", claude_session("Claude?"))
    write_lines(tmp_path / ".claude/projects/-home-ann/s/subagents/a.jsonl", claude_session("x", isSidechain=True))
    write_lines(tmp_path / ".claude/history.jsonl", [{"display": "x", "sessionId": SESSION, "timestamp": 1}])
    write(tmp_path / ".claude/settings.json", '{"hooks": {}}')
    write_lines(
        tmp_path / ".codex/sessions/2025/04/07/rollout-a.jsonl", [codex_meta(), codex_item(1, "user", "Codex?")]
    )
    sub_agent = [codex_meta(parent_thread_id="p"), codex_item(1, "user", "x")]
    write_lines(tmp_path / ".codex/archived_sessions/rollout-b.jsonl", sub_agent)
    write(tmp_path / ".codex/archived_sessions/rollout-c.jsonl.zst", zstandard.compress(b"{}")[:4] + b"damaged" * 9)
    write_lines(tmp_path / ".gemini/tmp/a/chats/parent/b.jsonl", [GEMINI_HEADER, gemini_line(1, "user", "x")])
    write(tmp_path / ".gemini/tmp/a/checkpoint-1.json", '[{"role": "user", "parts": []}]')
    write_lines(tmp_path / "export.jsonl", [{"conversation": "c", "role": "user", "content": "x", "time": at(1)}])
    write(tmp_path / "photos.zip", b"PK\x03\x04 cut short")
    read = Read(tmp_path)
    assert (sorted(read.said), read.skipped) == (["u: Claude?", "u: Codex?"], 0)
    assert ["rollout-c.jsonl.zst cannot be unpacked" in error for error in read.errors] == [True]


def test_a_folder_with_nothing_readable_says_what_it_expected(tmp_path):
    write(tmp_path / "package.json", "{}")
    with pytest.raises(SourceError, match=r"no transcript.*Claude Code.*Codex.*Gemini CLI.*logs\.db"):
        Read(tmp_path)


def test_claude_keeps_its_newest_branch(tmp_path):
    root = "00000000-0000-4000-8000-000000000000"
    tree = [(root, "human", "x"), (root, "human", "One?"), ("1", "assistant", "x"), ("1", "assistant", "One.")]
    messages = [
        {"uuid": str(n), "parent_message_uuid": parent, "sender": sender, "text": words, "created_at": at(n)}
        for n, (parent, sender, words) in enumerate(tree)
    ]
    path = write(tmp_path / "a.json", json.dumps([{"uuid": "c", "chat_messages": messages[::-1]}]))
    assert Read(path).said == ["u: One?", "a: One."]


def test_claudes_manifest_is_explained_unless_its_zips_are_beside_it(tmp_path):
    files = [{"category": "conversations", "filename": "conversations-000.zip", "export_url": "https://example.org"}]
    path = write(tmp_path / "manifest-1.json", json.dumps({"data_files": files}, indent=1))
    for given in (path, tmp_path):
        with pytest.raises(SourceError, match=r"manifest of a Claude export.*conversations-000\.zip"):
            Read(given)
    conversation = {"uuid": "c", "created_at": at(0), "chat_messages": [{"sender": "human", "text": "One?"}]}
    write(tmp_path / "conversations-000.zip", zipped({"conversations.json": json.dumps([conversation])}))
    assert (Read(tmp_path).said, Read(tmp_path).errors) == (["u: One?"], [])


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("May. \ue200cite\ue202turn0search1\ue202turn0news2\ue201 Then June.", "May. Then June."),
        ('In \ue200entity\ue202["city","Porto","Portugal"]\ue201.', "In Porto."),
        ("See \ue200url\ue202the list\ue202https://example.org\ue201.", "See the list."),
        ("\ue203May.\ue204【4:0†bees.pdf】 【Note】", "May. 【Note】"),
        ("A\ue200entity\ue202[broken\ue201 B \ue200cite\ue202turn0", "A B"),
    ],
)
def test_chatgpts_markup(tmp_path, written, shown):
    path = write(tmp_path / "a.json", json.dumps([chatgpt_conversation("When?", written)]))
    assert Read(path).said == ["u: When?", f"a: {shown}"]


def test_a_zip_within_a_zip_and_the_limits_on_unpacking(tmp_path):
    inner = zipped({"conversations-000.json": json.dumps([chatgpt_conversation("When?")])})
    path = write(tmp_path / "a.zip", zipped({"Activity/Conversations_1-chatgpt-0001.zip": inner, "Files.zip": "x"}))
    assert (Read(path).said, Read(path).errors) == (["u: When?"], [])
    with pytest.raises(SourceError, match="MAX_ARCHIVE_DEPTH"):
        Read(path, max_archive_depth=1)
    lines = write_lines(tmp_path / "a.jsonl", [codex_meta(), *[codex_item(1, "user", "x" * 1_000)] * 1_000])
    with pytest.raises(SourceError, match="MAX_UNPACKED_MB"):
        Read(write(tmp_path / "a.jsonl.zst", zstandard.compress(lines.read_bytes())), max_unpacked_mb=1)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_an_export_in_another_encoding(tmp_path, encoding):
    question = "Où est le café près de la gare, s'il vous plaît?"
    path = write(tmp_path / "a.json", json.dumps([chatgpt_conversation(question)], ensure_ascii=False).encode(encoding))
    assert Read(path).said == [f"u: {question}"]


@pytest.mark.parametrize("chunk", range(1, 30, 4))
def test_an_array_is_the_same_wherever_its_chunks_end(monkeypatch, chunk):
    monkeypatch.setattr(streams, "_CHUNK", chunk)
    items = [12345678, {"a": ['\udc00 "]", \\ 🐝', None, True, -1.5e30, 10**30]}, [], "x" * 99, 1.25e-7]
    assert list(streams.array_items(io.StringIO(json.dumps(items, indent=1)), Limits())) == items
    for broken in ("[1 2]", "[1,]", "[1] 2", '[{"a": "b'):
        with pytest.raises(ValueError, match=r"character|follows"):
            list(streams.array_items(io.StringIO(broken), Limits()))
