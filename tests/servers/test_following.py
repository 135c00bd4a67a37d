from pathlib import Path

from memorybot import Memorybot
from tests.servers.conftest import KINDS
from tests.support.chat import wait_until, write


def found(bot, query):
    return sorted((Path(passage.source).name, passage.text) for passage in bot.search(query))


def test_a_followed_folder_stays_current(backend, open_chat, provider, tmp_path):
    heron, stork = write(tmp_path / "notes/a.txt", "Herons wade."), write(tmp_path / "notes/b.txt", "Storks migrate.")
    chat = open_chat(store="birds")
    chat("/follow notes", "/rename-store waders")
    provider.embeddings.clear()
    heron.rename(heron.with_name("marsh.txt"))
    stork.unlink()
    assert ("1 source moved, 1 source removed" in chat("/sync"), provider.embeddings) == (True, [])
    with Memorybot(store="waders") as bot:
        assert (found(bot, "marsh"), found(bot, "storks")) == ([("marsh.txt", "Herons wade.")], [])
        chat.session.watch()
        write(tmp_path / "notes/c.txt", "Egrets are white.")
        wait_until(lambda: found(bot, "egrets") == [("c.txt", "Egrets are white.")])
    assert "Following" not in chat("/delete-store waders", "/ccs waders", "/sources")


def test_migrate_takes_the_folders_along_and_another_home_leaves_them_alone(use, provider, tmp_path):
    notes = write(tmp_path.resolve() / "notes/a.txt", "Herons wade.").parent
    write(notes / "b.txt", "Storks migrate.")
    with Memorybot() as bot:
        bot.add(notes, follow=True)
        bot.remove("b.txt")
    use(*KINDS)
    with Memorybot() as bot:
        bot.migrate()
    (notes / "a.txt").rename(notes / "marsh.txt")
    with Memorybot(tmp_path / "other") as other:
        assert (other.folders(), found(other, "herons")) == ([], [("a.txt", "Herons wade.")])
    with Memorybot() as bot:
        assert (bot.folders(), str(bot.sync())) == ([notes], "1 source moved")
