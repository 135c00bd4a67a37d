"""A sub-agent's request: a blank prompt of its own, and a reply that has to fit a JSON schema."""

import json
import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from memorybot.chat.templates import fill, load_template, today_in_words
from memorybot.errors import UsageError
from memorybot.events import Event, Progress, Steps, watched
from memorybot.models.schemas import Schema
from memorybot.types import ChatMessage, Usage
from memorybot.workspace import Workspace

_LONGEST_TEXT = 2_000  # characters of any one message
_SHORTEST_TEXT = 40


@dataclass(frozen=True)
class SubAgent:
    name: str  # of its template in prompts/
    schema: Schema
    answer_tokens: int
    template: str = ""  # serves where there is no such file

    def ask(
        self,
        workspace: Workspace,
        user: str,
        material: Callable[[int], str],
        most_tokens: int = sys.maxsize,
        while_waiting: Callable[[], object] = lambda: None,
    ) -> Steps[dict[str, Any] | None]:
        """The reply, or None if it does not fit the schema.

        `material` writes the request with no text in it longer than it is told, so that it can shrink to the budget.
        `while_waiting` is called again and again once the request is out, so not during a wait for the rate limit.
        """
        import jsonschema

        def watch(event: Event) -> bool:
            if event == Progress(f"Asking {workspace.settings.model}"):
                while_waiting()
            return True

        answer_tokens = min(self.answer_tokens, workspace.settings.max_answer_tokens)
        messages = self._fitted(workspace, material, min(most_tokens, workspace.models.prompt_budget(answer_tokens)))
        model, counter = workspace.models.chat, workspace.tokens
        yield from model.prepare()
        text, usage = yield from watched(model.complete(messages, answer_tokens, self.name, self.schema), watch)
        workspace.memory.usage.add(
            user, self.name, usage or Usage(counter.count_request(messages), counter.count(text))
        )
        try:
            # Not every server enforces the schema, and then models like to fence their JSON.
            reply: dict[str, Any] = json.loads(re.sub(r"\A\s*```(?:json)?|```\s*\Z", "", text))
            jsonschema.validate(reply, self.schema)
        except (ValueError, RecursionError, jsonschema.ValidationError):
            return None
        return reply

    def _fitted(self, workspace: Workspace, material: Callable[[int], str], budget: int) -> Sequence[ChatMessage]:
        counter = workspace.tokens
        counter.load(wait=1)
        template = fill(
            load_template(workspace.settings.home, f"{self.name}.md", self.template), {"date": today_in_words()}
        )
        length = _LONGEST_TEXT
        while length >= _SHORTEST_TEXT:
            messages = [ChatMessage("system", template), ChatMessage("user", material(length))]
            if counter.count_request(messages) + counter.count_message(json.dumps(self.schema)) <= budget:
                return messages
            length = length * 2 // 3
        raise UsageError(f"The {self.name} prompt does not fit in {budget:,} tokens.", "Raise MAX_PROMPT_TOKENS.")
