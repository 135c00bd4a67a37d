"""Sub-agents: requests beside the answer, each with a prompt of its own and a structured reply."""

import json
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from memorybot.chat.reasoning import CLOSING, OPENING
from memorybot.chat.templates import fill, load_template, today_in_words
from memorybot.errors import UsageError
from memorybot.events import Steps
from memorybot.models.rejections import InvalidJsonError, UnusableReplyError
from memorybot.models.schemas import Schema, json_schema, parse_reply
from memorybot.types import ChatMessage, Usage
from memorybot.workspace import Workspace

_SHORTEST_TEXT = 40
_MOST_CLOSING_TAGS = 5


@dataclass(frozen=True)
class SubAgent:
    name: str  # of its template in prompts/
    form: type[BaseModel] | Schema  # of its reply
    answer_tokens: int
    template: str = ""  # serves where there is no such file
    purpose: str = ""  # under which it is rate-limited and counted, if not its name
    longest_text: int = 2_000  # characters of any one text in a request

    def ask(
        self,
        workspace: Workspace,
        user: str,
        write_request: Callable[[int], str],
        most_tokens: int = sys.maxsize,
        while_waiting: Callable[[], object] = lambda: None,
    ) -> Steps[Any]:
        """As `require`, but returns None for a reply that does not fit the form."""
        try:
            return (yield from self.require(workspace, user, write_request, most_tokens, while_waiting))
        except UnusableReplyError:
            return None

    def require(
        self,
        workspace: Workspace,
        user: str,
        write_request: Callable[[int], str],
        most_tokens: int = sys.maxsize,
        while_waiting: Callable[[], object] = lambda: None,
    ) -> Steps[Any]:
        """Send the request, and return the reply. Raises UnusableReplyError if it does not fit the form.

        A reply that was cut, mostly by the model's reasoning, is asked for once more with more room.
        `write_request` is told how long each text in it may be, so that the request can shrink to the budget.
        `while_waiting` is called again and again once the request is out, so not during a wait for the rate limit.
        """
        models, counter, schema = workspace.models, workspace.tokens, json_schema(self.form)
        purpose, cap, settings = self.purpose or self.name, self._answer_tokens(workspace), workspace.settings
        most = cap if settings.has_small_model else settings.most_side_call_tokens  # that one would only ramble on
        enforce, is_repeat = True, False
        while True:
            messages = self._fitted(workspace, write_request, schema, min(most_tokens, models.prompt_budget(cap)))
            yield from models.chat.prepare()
            try:
                text, finish = yield from models.chat.complete(
                    messages, cap, purpose, schema, while_waiting, enforce=enforce
                )
            except InvalidJsonError:  # without enforcement we get to see the reply, and why it ended
                if is_repeat:
                    raise UnusableReplyError(*_why_unusable(settings.model, is_cut=True)) from None
                cap, enforce, is_repeat = most, False, True
                continue
            usage = finish.usage or Usage(counter.count_request(messages), counter.count(text))
            workspace.memory.usage.add(user, purpose, usage)
            is_cut = finish.reason == "length"
            for found in _json_texts(text, is_cut):
                with suppress(ValueError, RecursionError):
                    reply = parse_reply(self.form, found)
                    models.side_calls_need_room |= is_repeat
                    return reply
            if not is_cut or cap >= most:
                raise UnusableReplyError(*_why_unusable(settings.model, is_cut))
            cap, is_repeat = most, True

    def budget(self, workspace: Workspace) -> int:
        """The most tokens that a request may have."""
        return workspace.models.prompt_budget(self._answer_tokens(workspace))

    def fixed_tokens(self, workspace: Workspace) -> int:
        """The tokens that every request has: its instructions and its schema."""
        workspace.tokens.load(wait=1)
        empty = [ChatMessage("system", self._instructions(workspace)), ChatMessage("user", "")]
        return workspace.tokens.count_request(empty) + workspace.tokens.count_message(
            json.dumps(json_schema(self.form))
        )

    def _answer_tokens(self, workspace: Workspace) -> int:
        if workspace.models.side_calls_need_room:
            return workspace.settings.most_side_call_tokens
        return min(self.answer_tokens, workspace.settings.max_answer_tokens)

    def _instructions(self, workspace: Workspace) -> str:
        template = load_template(workspace.settings.home, f"{self.name}.md", self.template)
        return fill(template, {"date": today_in_words()})

    def _fitted(
        self, workspace: Workspace, write_request: Callable[[int], str], schema: Schema, budget: int
    ) -> Sequence[ChatMessage]:
        """The longest version of the request that fits the budget."""
        counter = workspace.tokens
        counter.load(wait=1)
        template, length = self._instructions(workspace), self.longest_text
        while length >= _SHORTEST_TEXT:
            messages = [ChatMessage("system", template), ChatMessage("user", write_request(length))]
            if counter.count_request(messages) + counter.count_message(json.dumps(schema)) <= budget:
                return messages
            length = length * 2 // 3
        raise UsageError(f"The {self.name} prompt does not fit in {budget:,} tokens.", "Raise MAX_PROMPT_TOKENS.")


def _json_texts(text: str, is_cut: bool) -> Iterator[str]:
    """The parts of a reply that may be its JSON, the likeliest first.

    Where no schema is enforced, reasoning may come before it, with drafts of it, and a fence or prose around it.
    """
    yield text
    parts = text.split(CLOSING, _MOST_CLOSING_TAGS)
    rests = [CLOSING.join(parts[start:]) for start in range(1, len(parts))]
    if not (is_cut or text.lstrip().startswith(OPENING)):
        rests.append(text)
    yield from (rest[rest.find("{") : rest.rfind("}") + 1] for rest in rests)


def _why_unusable(model: str, is_cut: bool) -> tuple[str, str]:
    """The cause and the fix."""
    if is_cut:
        return (
            f"{model} ran out of tokens before the end of its reply.",
            "Raise MAX_ANSWER_TOKENS, or choose another MODEL.",
        )
    return "A reply was not in the form asked for.", "Try again, or choose another MODEL."
