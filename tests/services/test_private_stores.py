"""What is typed in a private store stays in it."""

import pytest

from memorybot import Memorybot


@pytest.mark.parametrize("told", ["I live in Lisbon", "I keep a ferret"])
def test_an_edit_of_a_shared_fact_holds_only_in_the_private_store(open_chat, provider, told):
    chat = open_chat()
    chat(f"/remember {told}", "/ccs diary", "/private on")
    assert "only in this private store" in chat("/facts edit 1 I hide in Tromsø")
    assert [fact.value for fact in open_chat().bot.facts()] == ["I hide in Tromsø"]
    shown = chat("/ccs default", "/facts history", "What do you know about me?")
    assert told in shown
    assert "Tromsø" not in shown + provider.prompt()


def test_an_export_carries_the_walls_to_another_home(open_chat, tmp_path):
    chat = open_chat()
    chat("/ccs work", "The heron launch is in March.", "/ccs diary", "/private on", "I saw a grey heron.")
    chat("/ccs health", "/private on", "/remember I take warfarin")
    chat.bot.export_history("all.jsonl")
    told = []
    with Memorybot(tmp_path / "other", on_event=lambda event: told.append(getattr(event, "text", ""))) as other:
        other.import_history("all.jsonl")
        recalled = " ".join(passage.text for passage in other.search("heron", memory=True))
        assert ("March" in recalled, "grey" in recalled, other.facts()) == (True, False, [])
        assert "The store diary is private, as it was in the export." in told
        assert "grey" in str(list(other.session().handle("/ccs diary")) + list(other.session().handle("/recall heron")))
