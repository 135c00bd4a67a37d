"""Commands on the chat model, and on what it costs."""

from collections.abc import Iterable

from memorybot.chat.state import SessionState
from memorybot.commands.arguments import whole_argument
from memorybot.commands.registry import command
from memorybot.config import PROVIDERS
from memorybot.errors import UsageError
from memorybot.events import Event, Events, Question, Result, Table
from memorybot.models.endpoints import KEY_VARIABLES
from memorybot.services.providers import connect_provider, switch_model

_CHARACTERS_PER_TOKEN = 4


@command("/model", takes="[NAME]")
def model(state: SessionState, argument: str) -> Events:
    """Switch the chat model until you quit. Give a model's name, PROVIDER:NAME, a provider alone, or a GGUF file."""
    if name := whole_argument(argument):
        switch_model(state.workspace, name)
    settings = state.workspace.settings
    lasting = " Set it in .env to keep it." if argument else ""
    yield Result(f"The model is {settings.model} ({settings.provider}).{lasting}")


@command("/usage", is_open=True)
def usage(state: SessionState, _: str) -> Events:
    """Show the tokens of the last turn and of today. It compares them with resending the whole history."""
    from memorybot.storage.sql.database import NO_LIMIT

    memory, counter = state.workspace.memory, state.workspace.tokens
    spent = memory.usage.today(state.user.id)
    amounts = [(f"today, {one.purpose}", one.requests, one.prompt_tokens, one.completion_tokens) for one in spent]
    if len(amounts) != 1:
        requests, prompts, answers = ([int(row[column]) for row in amounts] for column in (1, 2, 3))
        amounts.append(("today, in all", sum(requests), sum(prompts), sum(answers)))
    if last := state.last_turn.usage:
        amounts.insert(
            0,
            (
                "last turn" + " (estimated)" * last.estimated,
                state.last_turn.requests or 1,
                last.prompt_tokens,
                last.completion_tokens,
            ),
        )
    rows = [(str(label), *(f"{number:,}" for number in numbers)) for label, *numbers in amounts]
    yield Table(("", "requests", "prompt tokens", "answer tokens"), tuple(rows))
    counter.load(wait=1)
    said = memory.conversations.last_messages(state.user.conversation, NO_LIMIT)
    this = sum(counter.count_message(message.text) for message in said)
    whole = max(this, memory.conversations.characters(state.user.id) // _CHARACTERS_PER_TOKEN)
    yield Result(
        f"Resending the history would take {this:,} tokens a turn for this conversation, and about {whole:,} for all."
    )


@command("/setup", takes="[PROVIDER]")
def setup(state: SessionState, argument: str) -> Events:
    """Connect a provider. It asks for the key without showing it, checks it, and saves it in the home's .env."""

    def choose(provider: str) -> Iterable[Event]:
        return [ask_for_key(provider)] if provider in KEY_VARIABLES else connect(provider, "")

    def ask_for_key(provider: str) -> Question:
        question = Question(
            f"Paste your {provider} API key, or press Enter to stop. It will not be shown.", secret=True
        )
        return state.dialog.ask(question, _as_key, lambda key: connect(provider, key))

    def connect(provider: str, key: str) -> Events:
        is_connected = yield from connect_provider(state.workspace, provider, key)
        if (
            not is_connected and key and state.dialog.interactive
        ):  # the next paste is likely a key again, so keep it secret
            yield ask_for_key(provider)

    if not argument:
        question = Question("Which provider?", tuple(PROVIDERS))
        yield state.dialog.ask(question, "|".join(PROVIDERS), lambda match: choose(match[0].lower()))
    elif argument.lower() in PROVIDERS:
        yield from choose(argument.lower())
    else:  # not quoted back, as it may be a key
        raise UsageError(f"/setup takes one of {', '.join(PROVIDERS)}.", "It asks for the key itself.")


def _as_key(reply: str) -> str | None:
    return reply if reply and reply.lower() not in PROVIDERS else None  # a provider's name goes back a step
