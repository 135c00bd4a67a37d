"""Commands on the chat model, and on what it costs."""

from memorybot.chat.state import ChatState
from memorybot.commands.registry import command, whole_argument
from memorybot.config import PROVIDERS, load_settings
from memorybot.errors import UsageError
from memorybot.events import Events, Result, Table

_CHARACTERS_PER_TOKEN = 4
# Known by name, since a model's own name can have a colon too, as llama3:8b does.
_LANGCHAIN = (
    "anthropic azure_openai bedrock cohere deepseek fireworks google_genai google_vertexai mistralai together xai"
)
_PREFIXES = {*PROVIDERS, *_LANGCHAIN.split()}


@command("/model", takes="[NAME]")
def model(state: ChatState, argument: str) -> Events:
    """Switch the chat model until you quit. Give a model's name, PROVIDER:NAME, a provider alone, or a GGUF file."""
    workspace = state.workspace
    if name := whole_argument(argument):
        provider, _, rest = name.partition(":")
        provider, name = (
            (provider.lower(), rest) if provider.lower() in _PREFIXES else (workspace.settings.provider, name)
        )
        is_file = name.lower().endswith(".gguf")
        changes = {"PROVIDER": "local", "LOCAL_MODEL": name} if is_file else {"PROVIDER": provider, "LOCAL_MODEL": ""}
        settings = load_settings(workspace.settings.home, {**workspace.settings.values, **changes, "MODEL": name})
        if settings.local_model and not settings.local_model.is_file():
            raise UsageError(f"There is no file {settings.local_model}.", "Give the whole path of a GGUF file.")
        if name and not is_file and (settings.model != name or len(name.split()) > 1):
            raise UsageError(f"{provider} has no model {name}.", "Write it like /model groq:openai/gpt-oss-20b.")
        workspace.use(settings)
    settings = workspace.settings
    lasting = " Set it in .env to keep it." if argument else ""
    yield Result(f"The model is {settings.model} ({settings.provider}).{lasting}")


@command("/usage", is_open=True)
def usage(state: ChatState, _: str) -> Events:
    """Show the tokens of the last turn and of today. It compares them with resending the whole history."""
    from memorybot.storage.sql.database import NO_LIMIT

    memory, counter = state.workspace.memory, state.workspace.tokens
    spent = memory.usage.today(state.user)
    amounts = [(f"today, {one.purpose}", one.requests, one.prompt_tokens, one.completion_tokens) for one in spent]
    if len(amounts) != 1:
        requests, prompts, answers = ([int(row[column]) for row in amounts] for column in (1, 2, 3))
        amounts.append(("today, in all", sum(requests), sum(prompts), sum(answers)))
    if last := state.last_usage:
        amounts.insert(
            0, ("last turn" + " (estimated)" * last.estimated, 1, last.prompt_tokens, last.completion_tokens)
        )
    rows = [(str(label), *(f"{number:,}" for number in numbers)) for label, *numbers in amounts]
    yield Table(("", "requests", "prompt tokens", "answer tokens"), tuple(rows))
    counter.load(wait=1)
    said = memory.conversations.last_messages(state.conversation, NO_LIMIT)
    this = sum(counter.count_message(message.text) for message in said)
    whole = max(this, memory.conversations.characters(state.user) // _CHARACTERS_PER_TOKEN)
    yield Result(
        f"Resending the history would take {this:,} tokens a turn for this conversation, and about {whole:,} for all."
    )
