from pathlib import Path

from tests.support.chat import write
from tests.support.provider import call


def test_a_table_is_migrated_queried_and_replaced(use, open_chat, provider):
    def result_of(sql):
        provider.say(call("query_table", source="pay.csv", sql=sql), "Done.")
        chat("Work it out.")
        return provider.results()[0]

    file = write(Path("pay.csv"), "Name;Pay;Unused\nAl;1.200,50;\nBo;0,25;\n")
    open_chat()("/docs pay.csv")
    file.unlink()
    use("postgres")
    chat = open_chat()
    chat.bot.migrate()
    assert "\n1200.75 | 0\n" in result_of("SELECT SUM(Pay), COUNT(Unused) FROM t")  # no passage has that column
    assert "2 rows" in chat("/sources")
    write(file, "Name;Pay\nCy;7\n")
    chat("/sync")
    assert "\nCy | 7\n" in result_of("SELECT * FROM t")
    chat("/remove pay.csv")
    assert "no source" in result_of("SELECT * FROM t")
