from memorybot.services.store_contents import remove_listed
from tests.support.chat import write


def test_removing_a_row_twice_takes_no_other_source(open_chat, tmp_path):
    path, chat = write(tmp_path / "notes" / "a[1].md", "Ants."), open_chat()
    write(path.with_name("a1.md"), "Aphids.")
    chat(f"/add-docs {path.parent}")
    state = chat.session.state
    for _ in range(2):
        list(remove_listed(state.workspace, "default", str(path.resolve()), state.dialog))
        assert chat.session.source_names() == ["a1.md"]
