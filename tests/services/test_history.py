import json
import shutil
import zipfile
from datetime import UTC, datetime

import pytest

from memorybot import Memorybot
from memorybot.errors import SourceError
from tests.support.chat import write
from tests.support.provider import KEY

MARCH = datetime(2024, 3, 5, 12, tzinfo=UTC)


def line(content, conversation="c1", role="user", time="2024-03-05T12:00:00+01:00", **more):
    return json.dumps({"conversation": conversation, "role": role, "content": content, "time": time, **more})


@pytest.fixture
def exported(tmp_path):
    def exported():
        with Memorybot() as bot:
            bot.export_history(tmp_path / "out.jsonl")
        return [json.loads(text) for text in (tmp_path / "out.jsonl").read_text().splitlines()]

    return exported


@pytest.mark.slow
def test_json_lines_with_names_stores_and_repeats(run, tmp_path, exported):
    lines = [line("ok", name="Ann"), "", line("ok", name="Ann"), line("Kayak trip.", "c2", "Assistant", store="boats")]
    history = write(tmp_path / "in.jsonl", "\r\n".join(lines).encode("utf-16"))
    assert "Imported 3 messages from 2 conversations." in run("--store", "work", "import", history).stdout
    assert "Imported 0 messages from 2 conversations (3 already there)." in run("import", history).stdout
    assert exported() == [
        json.loads(line("ok", name="Ann", store="work")),
        json.loads(line("ok", name="Ann", store="work")),
        json.loads(line("Kayak trip.", "c2", "assistant", store="boats")),
    ]
    (found, *_) = json.loads(run("search", "--memory", "--json", "-k", "1", "kayak").stdout)
    assert (found["source"], found["location"]) == ("c2", "5 March 2024 12:00, Assistant, in the store boats")


def test_a_bad_line_is_named_and_the_rest_goes_in(run, tmp_path):
    lines = [line("Fine."), "{broken", line("x", time="05/03/2024"), line("x", role="cat"), '{"role": "user"}']
    done = run("import", write(tmp_path / "in.jsonl", "\n".join(lines)), status=1)
    for cause in ("2: it is not valid JSON", "3: the time '05/03/2024'", "4: the role 'cat'", "5: it has no content"):
        assert f"Line {cause}" in done.stderr
    assert "Imported 1 message from 1 conversation (4 unreadable)." in done.stdout


def test_an_export_comes_back_whole_and_once(open_chat, provider, handbook, exported, tmp_path):
    chat = open_chat()
    provider.say("Every ninth day [1].\nDone \u2028 🦩")
    chat("Water the orchids?", "/ccs pets", "My ferret eats at dawn.", "/export saved.jsonl")
    before = exported()
    assert len(before) == 4
    assert "Imported 0 messages" in chat("/import saved.jsonl")
    assert "Imported 4 messages" in chat("/reset", "/import saved.jsonl")
    assert exported() == before
    assert "eats at dawn" in chat("/recall ferret")
    assert (tmp_path / "saved.jsonl").stat().st_mode & 0o077 == 0


def test_an_export_keeps_its_order_when_the_clock_went_back(open_chat, exported, tmp_path):
    write(tmp_path / "question.jsonl", line("Question?"))
    write(tmp_path / "reply.jsonl", line("Reply.", role="assistant", time="2024-03-05T11:59:00+01:00"))
    open_chat()("/import question.jsonl", "/import reply.jsonl", "/export saved.jsonl", "/reset", "/import saved.jsonl")
    assert [message["content"] for message in exported()] == ["Question?", "Reply."]


def test_lines_without_a_store_are_put_in_order_of_time(bot, exported, tmp_path):
    bot.import_history(write(tmp_path / "in.jsonl", line("Late.") + "\n" + line("Early.", time="2024-03-01T12:00:00")))
    assert [message["content"] for message in exported()] == ["Early.", "Late."]


def node(parent, role, parts, seconds, kind="text", **more):
    message = {"author": {"role": role}, "content": {"content_type": kind, "parts": parts}, "recipient": "all"}
    return {"parent": parent, "message": {**message, "create_time": seconds and MARCH.timestamp() + seconds, **more}}


CHATGPT = {
    "id": "abc",
    "create_time": MARCH.timestamp(),
    "current_node": "answer",
    "mapping": {
        "root": {"parent": None, "message": None},
        "system": node("root", "system", ["Rules"], None),
        "context": node("system", "user", None, None, "user_editable_context"),
        "hidden": node("context", "user", ["Hidden"], None, metadata={"is_visually_hidden_from_conversation": True}),
        "first try": node("hidden", "user", ["Edited away"], 1),
        "question": node("hidden", "user", [{"asset_pointer": "x"}, "What bird is this?"], 2, "multimodal_text"),
        "call": node("question", "assistant", ["search()"], 3, recipient="browser"),
        "result": node("call", "tool", ["Results"], 4),
        "answer": node("result", "assistant", ["A hoopoe."], 5),
    },
}
CLAUDE = {
    "uuid": "def",
    "created_at": "2024-03-05T12:00:00Z",
    "chat_messages": [
        {"sender": "human", "text": "What bird is this?", "created_at": "2024-03-05T12:00:02.000000Z"},
        {
            "sender": "assistant",
            "text": "Let me think. A hoopoe.",
            "content": [{"type": "thinking", "thinking": "Let me think."}, {"type": "text", "text": "A hoopoe."}],
            "created_at": "2024-03-05T12:00:05Z",
        },
    ],
}


@pytest.mark.parametrize("packing", ["file", "zip", "folder", "outer folder"])
@pytest.mark.parametrize("conversation", [CHATGPT, {**CHATGPT, "current_node": None}, CLAUDE])
def test_chat_exports(bot, tmp_path, exported, conversation, packing):
    path = write(tmp_path / "export" / "conversations-001.json", json.dumps([conversation]))
    write(tmp_path / "export" / "conversations-000.json", "[]")
    if packing == "zip":
        path = shutil.make_archive(tmp_path / "export", "zip", tmp_path, "export")
    for _ in range(2):
        bot.import_history({"folder": tmp_path / "export", "outer folder": tmp_path}.get(packing, path))
    assert [(m["role"], m["content"], (datetime.fromisoformat(m["time"]) - MARCH).seconds) for m in exported()] == [
        ("user", "What bird is this?", 2),
        ("assistant", "A hoopoe.", 5),
    ]


@pytest.mark.parametrize(
    ("name", "content", "says"),
    [
        ("notes.txt", "Hello", "not a chat history"),
        ("users.json", '[{"uuid": 1}]', "not a chat history"),
        ("conversations.json", '[{"mapping": ', "not valid JSON"),
        ("deep.json", "[" * 100_000, "deeper than the limit of 200 levels"),
        ("export.zip", b"PK\x03\x04 cut short", "damaged or incomplete"),
    ],
)
def test_what_is_no_history(bot, tmp_path, name, content, says):
    with pytest.raises(SourceError, match=says):
        bot.import_history(write(tmp_path / name, content))


def test_a_zip_without_conversations(bot, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("photo.png", "")
    with pytest.raises(SourceError, match="holds no conversations"):
        bot.import_history("a.zip")


@pytest.fixture
def node_folder(tmp_path):
    def docstore(folder, *documents):
        pairs = [[str(n), {"pageContent": text, "metadata": metadata}] for n, (text, metadata) in enumerate(documents)]
        write(tmp_path / "old" / folder / "docstore.json", json.dumps(pairs))

    tides = ("High tide is at six.", {"source": "/old/docs/tides.md", "loc": {"lines": {"from": 3, "to": 4}}})
    docstore("db/default", tides, tides, ("A crawled page on herons.", {}))
    docstore("db/my:boat", ("item: oar", {"source": "/old/docs/kit.csv", "line": 1}))
    questions = ["I row a skiff.", "Hello"]
    docstore(
        "memory",
        *[pair for text in questions for pair in ((text, {"type": "question"}), ("Fine.", {"type": "answer"}))],
    )
    for day, question in (("2023-05-01", "Hello"), ("2023-06-02", "I row a skiff."), ("2023-07-03", "Hello")):
        write(
            tmp_path / "old/chat_logs" / f"{day}.json",
            json.dumps([{"timestamp": f"{day}T12:00:00Z", "question": question}]),
        )
    write(tmp_path / "old/.env", f"OPENAI_API_KEY={KEY}\nMODEL=gpt-4\n")
    write(tmp_path / "old/src/prompt.txt", "Old rules. {context}")
    return tmp_path / "old"


@pytest.mark.slow
def test_a_node_folder(run, node_folder, home, provider, exported):
    before = {path: path.read_bytes() for path in node_folder.rglob("*") if path.is_file()}
    done = run("import", node_folder)
    assert "Store default: 2 sources added (2 passages).\nStore my-boat: 1 source added" in done.stdout
    assert "MODEL=gpt-4, which OpenAI has retired" in done.stderr
    assert done.stderr.count("You can copy") == 2
    assert not (home / ".env").exists()
    provider.embeddings.clear()
    assert "2 sources unchanged" in run("import", node_folder / "db" / "default").stdout
    run("import", node_folder)
    assert provider.embeddings == []
    days = [str(datetime.fromisoformat(message["time"]).astimezone(UTC).date()) for message in exported()]
    assert days == ["2023-06-02", "2023-06-02", "2023-07-03", "2023-07-03"]
    found = run("search", "-k", "1", "tide")
    assert found.stdout.startswith("tides.md, lines 3-4")
    assert "Missing" not in found.stderr
    assert before == {path: path.read_bytes() for path in node_folder.rglob("*") if path.is_file()}


def test_its_key_and_prompt_are_offered_on_a_terminal(open_terminal, node_folder, home):
    terminal = open_terminal("-m", "memorybot", "import", str(node_folder), columns=300)
    terminal.wait_for("Copy OPENAI_API_KEY from")
    terminal.enter("yes", until="prompt.txt to")
    terminal.enter("y", until="Imported 4 messages")
    assert (home / ".env").read_text() == f"OPENAI_API_KEY='{KEY}'\n"
    assert (home / "prompts" / "system.md").read_text() == "Old rules. {context}"
    assert KEY not in terminal.raw


def test_node_files_copied_into_the_home_are_noticed_once(open_chat, node_folder, home):
    for name in ("db", "memory"):
        shutil.copytree(node_folder / name, home / name)
    shown = open_chat()("/search tide", "/recall skiff", "/reset")
    assert ("Importing them" in shown, "High tide" in shown, "I row a skiff." in shown) == (True, True, True)
    assert "skiff" not in open_chat()("/recall skiff")


@pytest.mark.parametrize("order", ["file, copy", "file, import", "import, file"])
@pytest.mark.parametrize("old_docs", ["~/bot/docs/", "/home/docs/bot/docs/", "C:\\bot\\docs\\"])
@pytest.mark.slow
def test_a_file_in_docs_replaces_its_imported_text(open_chat, home, tmp_path, order, old_docs):
    texts = {"sub/a b.txt": "The boiler code is K-4417.", "other/a b.txt": "The gate code is G-1."}
    pairs = [[name, {"pageContent": text, "metadata": {"source": old_docs + name}}] for name, text in texts.items()]
    for store in ("default", "harbour"):
        write((home if "copy" in order else tmp_path / "old") / "db" / store / "docstore.json", json.dumps(pairs))
    for step in order.split(", "):
        if step == "file":
            write(home / "docs/sub/a b.txt", "The boiler code is K-9999.")
        elif step == "import":
            open_chat()("/import old")
    chat = open_chat()
    for lines in (["/cc"], ["/ccs harbour"], ["/import old", "/sync"]):
        chat(*lines)
        shown = chat("/search boiler gate code")
        assert (shown.count("K-9999"), shown.count("K-4417"), shown.count("G-1")) == (1, 0, 1)


def test_imported_text_stays_while_its_file_cannot_be_read(open_chat, node_folder, home):
    open_chat()("/import old")
    write(home / "docs/tides.md", bytes(range(256)) * 4)
    for _ in range(2):
        shown = open_chat()("/search tide")
        assert ("Its old text stays" in shown, "High tide" in shown) == (True, True)


@pytest.mark.slow
def test_node_memory_is_not_imported_again_once_its_dates_are_known(run, node_folder, home, exported):
    shutil.copytree(node_folder / "memory", home / "memory")
    run("search", "skiff")
    run("import", node_folder)
    assert len(exported()) == 4


def test_the_store_can_be_named_after_the_command(run, tmp_path, exported):
    line = {"conversation": "a", "role": "user", "content": "Hello", "time": "2024-01-01T10:00:00"}
    run("import", write(tmp_path / "a.jsonl", json.dumps(line)), "--store", "boat")
    assert [message["store"] for message in exported()] == ["boat"]


def test_a_line_that_is_nested_too_deep_names_the_limit(open_chat, tmp_path):
    write(tmp_path / "in.jsonl", '{"a": ' + "[" * 5_000)
    assert "raise MAX_JSON_DEPTH" in open_chat()("/import in.jsonl")
