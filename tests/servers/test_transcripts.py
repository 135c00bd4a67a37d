from memorybot import Memorybot
from tests.services.test_transcripts import SWARM, after_a_start
from tests.support.transcripts import claude_session, write_lines


def test_a_followed_history_goes_on_after_a_move_to_postgres(use, tmp_path):
    transcript = write_lines(tmp_path / "projects" / "s.jsonl", claude_session(*SWARM))
    with Memorybot() as bot:
        bot.import_history("projects", follow=True)
    use("postgres")
    with Memorybot() as bot:
        bot.migrate()
        assert bot.search("swarm", memory=True)[0].location.endswith("from Claude Code, project apiary")
        bot.forget("apiary")
    write_lines(transcript, claude_session(*SWARM, "And wasps?"))
    assert after_a_start() == [*SWARM, "And wasps?"]
    with Memorybot() as bot:
        assert bot.search("wasps", memory=True)[0].location.endswith("from Claude Code")
