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

_LONGEST_TEXT = 2_000  # characters of any one message
_SHORTEST_TEXT = 40


@dataclass(frozen=True)
class SubAgent:
    name: str  # of its template in prompts/
    form: type[BaseModel] | Schema  # of its reply
    answer_tokens: int
    template: str = ""  # serves where there is no such file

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
        answer_tokens = min(self.answer_tokens, workspace.settings.max_answer_tokens)
        budget = min(most_tokens, workspace.models.prompt_budget(answer_tokens))
        messages = self._fitted(workspace, write_request, schema, budget)
        yield from model.prepare()
        text, usage = yield from model.complete(messages, answer_tokens, self.name, schema, while_waiting)
        usage = usage or Usage(counter.count_request(messages), counter.count(text))
        workspace.memory.usage.add(user, self.name, usage)
        try:
            # Not every server enforces the schema, and then models like to fence their JSON.
            return parse_reply(self.form, re.sub(r"\A\s*```(?:json)?|```\s*\Z", "", text))
        except (ValueError, RecursionError):
            return None

    def _fitted(
        self, workspace: Workspace, write_request: Callable[[int], str], schema: Schema, budget: int
    ) -> Sequence[ChatMessage]:
        """The longest version of the request that fits the budget."""
        counter = workspace.tokens
        counter.load(wait=1)
        template = fill(
            load_template(workspace.settings.home, f"{self.name}.md", self.template), {"date": today_in_words()}
        )
        length = _LONGEST_TEXT
        while length >= _SHORTEST_TEXT:
            messages = [ChatMessage("system", template), ChatMessage("user", write_request(length))]
            if counter.count_request(messages) + counter.count_message(json.dumps(schema)) <= budget:
                return messages
            length = length * 2 // 3
        raise UsageError(f"The {self.name} prompt does not fit in {budget:,} tokens.", "Raise MAX_PROMPT_TOKENS.")
