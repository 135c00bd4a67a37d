"""Commands that list, read and summarise the store's sources, and open a citation."""

from memorybot.chat.state import SessionState
from memorybot.commands.arguments import split_arguments, whole_argument, whole_number
from memorybot.commands.registry import command
from memorybot.errors import UsageError
from memorybot.events import Events, Result
from memorybot.text import cite, quoted


@command("/sources", takes="[PATTERN]", completes="source", is_lookup=True)
def list_sources(state: SessionState, argument: str) -> Events:
    """List the store's sources. The followed folders come last. A name, a folder or a pattern narrows the list."""
    from memorybot.services.following import followed, show_folders
    from memorybot.services.lookups.list_sources import listings
    from memorybot.services.reading import sources_table

    yield from state.restore_files()
    yield sources_table(listings(state.library(), whole_argument(argument)))
    if state.user.is_owner and not argument:  # a service's callers see no paths
        yield from show_folders([folder.path for folder in followed(state.workspace, state.user.store_name)])


@command("/read", takes="SOURCE [PART]", completes="source", is_lookup=True)
def read(state: SessionState, argument: str) -> Events:
    """Show a source, or a part of it. PART is 12 or 12-14 in pages, lines or rows, or a heading or a chapter."""
    from memorybot.services.reading import read_source, show_passages

    yield from state.restore_files()
    library, words = state.library(), split_arguments(argument.removeprefix("@"))
    # A name may have spaces, and so may a part.
    length = next((n for n in range(len(words), 0, -1) if library.catalog.named(" ".join(words[:n]))), 1)
    name, part = " ".join(words[:length]), " ".join(words[length:])
    yield from show_passages((yield from read_source(state.workspace, state.user.id, library, name, part)))


@command("/open", takes="N", is_lookup=True)
def open_source(state: SessionState, argument: str) -> Events:
    """Show the last answer's source N in context. A link to the file or the page follows."""
    from memorybot.memory.citations import Citations
    from memorybot.services.opening import surroundings

    number = whole_number(whole_argument(argument).strip("[]"), "/open", least=1, most=100_000)
    memory, last_turn = state.workspace.memory, state.last_turn
    recorded = Citations.of_last(state.last_exchange())
    yield from state.restore_files()
    # After a turn that was stopped or failed, the last sources that were sent are not the last answer's.
    are_same = [one.passage.id for one in last_turn.sources] == [one.passage.id for one in recorded.sources]
    is_at_hand = are_same and last_turn.erasure == memory.last_erasure()
    sources = last_turn.sources if is_at_hand else recorded.sources
    if not (cited := [source.passage for source in sources if source.number == number]):
        raise UsageError(f"The last answer has no source {number}.", "The numbers are those under the answer.")
    if not (around := surroundings(state.workspace, state.user.id, state.library(), cited)):
        raise UsageError(f"{cite(cited[0])} has changed or gone since that answer.", "Ask again.")
    marked = quoted(around.text)
    yield Result("\n\n".join(filter(None, [f"[{number}] {cite(cited[0])}", around.before, marked, around.after])))
    if around.link:
        yield Result(around.link)


@command("/summarize", "/summarise", takes="SOURCE", completes="source")
def summarize(state: SessionState, argument: str) -> Events:
    """Summarise all of a source. One that is too long for the prompt is read part by part."""
    from memorybot.chat import summarizing

    yield from summarizing.summarize(state, whole_argument(argument.removeprefix("@")))
