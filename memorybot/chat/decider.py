"""The decider: one request that says which tool, if any, a message asks for."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Literal

from memorybot.chat.context import TurnContext
from memorybot.chat.fences import fenced
from memorybot.chat.sub_agent import SubAgent
from memorybot.errors import ToolError
from memorybot.events import Progress, Steps
from memorybot.memory.excerpts import speaker_of, without_marks
from memorybot.models.schemas import StrictModel
from memorybot.text import one_line, storable
from memorybot.tools.steps import Tool
from memorybot.workspace import Workspace

_DECIDER_TOKENS = 600  # beside the window


def decide(
    workspace: Workspace,
    user: str,
    context: TurnContext,
    thought: str,
    actions: Sequence[str],
    while_waiting: Callable[[], object],
) -> Steps[tuple[Tool | None, str]]:
    """Choose a tool, and word the request to it.

    The decider sees no document and nothing recalled or piped in, so none of those can order an action.
    """
    tools, message = {tool.name: tool for tool in context.tools}, context.question.own_words

    def window(length: int) -> str:
        said = ((one, one.own_words if one.role == "user" else without_marks(one)) for one in context.window)
        return fenced("conversation", [f"{speaker_of(one)}: {one_line(text, length)}" for one, text in said])

    def write_request(length: int) -> str:
        parts = [
            "\n".join(["Tools:", *(f"- {tool.name}: {tool.purpose}" for tool in context.tools)]),
            fenced("recent_actions", [one_line(action, length // 6) for action in actions], "\n"),
            window(min(length, 300)),
            fenced("thought", [one_line(thought, length // 4)]),
            fenced("new_message", [one_line(message, length)]),
        ]
        return "\n\n".join(filter(None, parts))

    yield Progress("Deciding")
    workspace.tokens.load(wait=1)
    most = _DECIDER_TOKENS + workspace.tokens.count(window(300))
    reply = yield from _decider(("none", *tools)).ask(workspace, user, write_request, most, while_waiting)
    if reply is None:
        raise ToolError("The model's choice of a tool was not in the form asked for.", "/retry asks again.")
    return tools.get(reply.tool), storable(reply.request) or message


@cache
def _decider(choices: tuple[str, ...]) -> SubAgent:
    class Decision(StrictModel):
        tool: Literal[choices]  # type: ignore[valid-type]
        request: str

    return SubAgent("decider", Decision, answer_tokens=300)
