"""Importing 2,000 coding agents' transcripts against a tenth of them, and a ChatGPT export of 950 MB.

Usage: python -m benchmarks.transcripts [transcripts | export], by default both.
"""

import json
import sys
from pathlib import Path

from benchmarks.harness import Finished, memorybot, scratch_home
from benchmarks.prose import Prose
from benchmarks.synthetic import SyntheticProvider
from tests.support import transcripts

_SESSIONS = 2_000
_TURNS = 10
_TOOL_SENTENCES = 700  # about 45 kB
_EXPORT_BYTES = 950_000_000


def write_sessions(folder: Path, size: int) -> None:
    """Claude Code's, Codex's and Gemini CLI's in turn. As in real ones, nearly all of the bytes are tool output."""
    prose = Prose()
    output = prose.paragraph(_TOOL_SENTENCES)
    for session in range(size):
        turns = [(3 * turn + 1, prose.sentence(), prose.paragraph(5)) for turn in range(_TURNS)]
        id, kind = f"{session:036}", session % 3
        lines = [[], [transcripts.codex_meta(id=id)], [{**transcripts.GEMINI_HEADER, "sessionId": id}]][kind]
        for number, question, answer in turns:
            if kind == 0:
                result = [{"type": "tool_result", "content": output}]
                said = enumerate([("user", question), ("user", result), ("assistant", answer)], number)
                lines += [transcripts.claude_line(n, role, content, sessionId=id) for n, (role, content) in said]
            elif kind == 1:
                lines.append(transcripts.codex_item(number, "user", question))
                lines.append(transcripts.codex_line(number + 1, "response_item", output=output))
                lines.append(transcripts.codex_item(number + 2, "agent", answer))
            else:
                lines.append(transcripts.gemini_line(number, "user", question))
                lines.append(transcripts.gemini_line(number + 1, "gemini", answer, toolCalls=[{"result": output}]))
        transcripts.write_lines(folder / str(session % 20) / f"{id}.jsonl", lines)


def write_export(path: Path) -> None:
    """One line, with a character beyond the basic plane in each conversation, and pages that a tool fetched."""
    prose = Prose()
    page = {"author": {"role": "tool"}, "content": {"parts": [prose.paragraph(3 * _TOOL_SENTENCES)]}}
    with path.open("wb") as file:
        while (written := file.tell()) < _EXPORT_BYTES:
            texts = f"{prose.sentence()} 🐝", prose.paragraph(5), prose.sentence(), prose.paragraph(5)
            conversation = transcripts.chatgpt_conversation(*texts, id=str(written))
            conversation["mapping"]["n-1"] = {"parent": None, "message": page}
            file.write((b"," if written else b"[") + json.dumps(conversation, ensure_ascii=False).encode())
        file.write(b"]")


def figures(done: Finished) -> str:
    summary = done.output.partition("\n")[0]
    return f"{done.seconds:.1f} s ({done.cpu_seconds:.1f} s of CPU), peak {done.peak_megabytes:.0f} MB. {summary}"


def measure_transcripts(provider: SyntheticProvider) -> None:
    seconds = []
    for size in (_SESSIONS // 10, _SESSIONS):
        with scratch_home(**provider.settings) as scratch:
            write_sessions(folder := scratch / "transcripts", size)
            megabytes = sum(path.stat().st_size for path in folder.rglob("*.jsonl")) / 1e6
            imported = memorybot("import", folder)
            seconds.append(imported.seconds)
            print(f"{size:,} transcripts, {megabytes:.0f} MB: {figures(imported)}", flush=True)
            alone = min(memorybot("search", "--memory", "bees").seconds for _ in range(3))
            print(f"  again: {figures(memorybot('import', '--follow', folder))}")
            following = min(memorybot("search", "--memory", "bees").seconds for _ in range(3))
            print(f"  a start with nothing new: {following / alone:.2f} x one that follows nothing", flush=True)
    print(f"ratio {seconds[1] / seconds[0]:.1f}")


def measure_export(provider: SyntheticProvider) -> None:
    with scratch_home(**provider.settings) as scratch:
        write_export(path := scratch / "conversations.json")
        print(f"an export of {path.stat().st_size / 1e6:.0f} MB: {figures(memorybot('import', path))}")


def main() -> None:
    provider, parts = SyntheticProvider(), {"transcripts": measure_transcripts, "export": measure_export}
    for name in sys.argv[1:] or parts:
        parts[name](provider)


if __name__ == "__main__":
    main()
