"""A session in this process, and ways to look at a home."""

from memorybot import Memorybot
from memorybot.repl.plain import PlainRenderer


class Chat:
    """Types lines into a session, and returns what a pipe would show."""

    def __init__(self, capsys, store=None, user=None, interactive=False):
        self._capsys = capsys
        self.bot = Memorybot(store=store)
        self.session = self.bot.session(user, interactive=interactive)

    def __call__(self, *lines):
        renderer = PlainRenderer()
        for line in lines:
            for event in self.session.handle(line):
                renderer.show(event)
            renderer.settle()
            self.wait_for_upkeep()
        captured = self._capsys.readouterr()
        return captured.err + captured.out

    def wait_for_upkeep(self):
        if upkeep := self.session.state.workspace.upkeep:
            upkeep.wait()

    def close(self):
        self.session.close()
        self.bot.close()


def files_holding(folder, text):
    return sorted(
        path.relative_to(folder).as_posix()
        for path in folder.rglob("*")
        if path.is_file() and text.lower().encode() in path.read_bytes().lower()
    )


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path
