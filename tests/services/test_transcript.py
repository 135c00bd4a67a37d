from memorybot.services.transcript import read_transcript, sources_version
from tests.support.chat import write


def last_sources(chat):
    state = chat.session.state
    entry = read_transcript(state.workspace, state.user.conversation, state.last_messages(1))[0]
    return {source.passage.name: source.passage.text for source in entry.sources}


def test_a_source_is_found_after_an_edit_above_it(open_chat, provider, tmp_path):
    path, chat = write(tmp_path / "birds.md", "# Herons\n\nThey nest in May.\n"), open_chat()
    chat(f"/add-docs {path}", "When do herons nest?")
    write(path, "# Owls\n\nThey hoot.\n\n# Herons\n\nThey nest in May.\n")
    chat("/sync")
    assert "nest in May" in last_sources(chat)["birds.md"]
    assert "│ They nest in May." in chat("/open 1")


def test_a_new_store_of_the_same_name_lends_no_text_to_old_sources(open_chat, tmp_path):
    chat = open_chat(store="birds")
    chat(f"/add-docs {write(tmp_path / 'herons.md', 'Herons nest in May.')}", "When do herons nest?")
    chat("/delete-store birds", "/ccs birds", f"/add-docs {write(tmp_path / 'owls.md', 'Owls hoot.')}")
    assert last_sources(chat) == {"herons.md": ""}


def test_the_version_of_the_sources_changes_with_a_file_and_not_with_a_message(open_chat, tmp_path):
    path, chat = write(tmp_path / "prices.md", "Twelve euros."), open_chat()
    chat(f"/add-docs {path}")
    workspace = chat.session.state.workspace
    before = sources_version(workspace, "default")
    chat("What does it cost?")
    assert sources_version(workspace, "default") == before
    write(path, "Only fifteen euros.")
    chat("/sync")
    assert sources_version(workspace, "default") != before
