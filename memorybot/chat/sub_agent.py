"""Sub-agents: requests beside the answer, each with a prompt of its own and a structured reply."""

import json
import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from memorybot.chat.templates import fill, load_template, today_in_words
from memorybot.errors import UsageError
from memorybot.events import Steps
from memorybot.models.schemas import Schema, json_schema, parse_reply
from memorybot.types import ChatMessage, Usage
from memorybot.workspace import Workspace

_SHORTEST_TEXT = 40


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
        """Send the request, and return the reply. None if it does not fit the form.

        `write_request` is told how long each text in it may be, so that the request can shrink to the budget.
        `while_waiting` is called again and again once the request is out, so not during a wait for the rate limit.
        """
        model, counter, schema = workspace.models.chat, workspace.tokens, json_schema(self.form)
        answer_tokens, purpose = self._answer_tokens(workspace), self.purpose or self.name
        budget = min(most_tokens, self.budget(workspace))
        messages = self._fitted(workspace, write_request, schema, budget)
        yield from model.prepare()
        text, usage = yield from model.complete(messages, answer_tokens, purpose, schema, while_waiting)
        usage = usage or Usage(counter.count_request(messages), counter.count(text))
        workspace.memory.usage.add(user, purpose, usage)
        try:
            # Not every server enforces the schema, and then models like to fence their JSON.
            return parse_reply(self.form, re.sub(r"\A\s*```(?:json)?|```\s*\Z", "", text))
        except (ValueError, RecursionError):
            return None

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
