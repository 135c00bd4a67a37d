"""Tools in a turn: the decider picks one, its sub-agent writes an order, and the user confirms any write."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from memorybot.chat.attached_files import AttachedFiles
from memorybot.chat.context import TurnContext
from memorybot.chat.decider import decide
from memorybot.chat.last_turn import LastTurn
from memorybot.chat.sub_agent import SubAgent
from memorybot.chat.user import CurrentUser
from memorybot.dialog import Dialog
from memorybot.errors import MemorybotError, ToolError, UsageError
from memorybot.events import Event, Events, Failure, Notice, Question, Result, Steps
from memorybot.text import one_line, storable
from memorybot.tools.deadline import Deadline, Stopwatch
from memorybot.tools.steps import Ask, Step, Tool, Write
from memorybot.types import Message
from memorybot.workspace import Workspace

# Wider than the yes to an erasure, which cannot be undone. Its group is set for a yes.
_CONSENT = r"(?:(y|yes|yeah|yep|ok|okay|sure)|n|no|nope)(?:,? (?:please|thanks))?[.!]?"


@dataclass(frozen=True)
class ToolOutcome:
    failure: str = ""  # for this turn's answer alone to tell
    question: str = ""  # that a tool has put to the user


@dataclass(frozen=True)
class ToolUse:
    """Runs tools for one session. What a tool did goes to the last turn's actions."""

    workspace: Workspace
    user: CurrentUser
    dialog: Dialog
    last_turn: LastTurn
    files: AttachedFiles

    def run(self, context: TurnContext, thought: str, replaces: int) -> Steps[ToolOutcome]:
        """Use the tool that the message asks for, if any."""
        if not context.tools:
            return ToolOutcome()
        deciding, actions = Stopwatch(), self.last_turn.actions
        try:
            tool, request = yield from decide(self.workspace, self.user.id, context, thought, actions, deciding.read)
        except MemorybotError as error:
            yield Notice(f"Answering without tools. {error}", error)
            return ToolOutcome("No tool could be used for the new message, so nothing was looked up or changed.")
        if tool is None:
            return ToolOutcome()
        try:
            # A model that is slow to decide, as on a CPU, is slower still to write the longer order.
            step = yield from self._carry_out(tool, request, Deadline(tool, extra_seconds=2 * int(deciding.read())))
        except MemorybotError as error:
            yield Notice(f"The {tool.name} failed, so the answer goes without it. {error}")
            return ToolOutcome(f"The {tool.name} failed, and the user must be told: {error}")
        if isinstance(step, str):
            self.last_turn.add_action(step)
        elif self.dialog.interactive:
            yield (question := self._ask(tool, step, context.question, replaces))
            return ToolOutcome(question=question.text)
        else:
            refusal = f"The {tool.name} was not changed: that takes a confirmation, which only the chat can ask for."
            self.last_turn.add_action(refusal)
            yield Notice(refusal)
        return ToolOutcome()

    def wrote(self, answer: Message) -> bool:
        """Whether the conversation's last answer is a tool's question or outcome, which no model may rewrite."""
        return bool(self.workspace.memory.settings.all(self.user.id).get(self._answer_key) == answer.id)

    def _carry_out(self, tool: Tool, request: str, deadline: Deadline) -> Steps[Step]:
        agent = SubAgent(tool.name, tool.schema, answer_tokens=400, template=tool.prompt)
        order = yield from agent.ask(
            self.workspace,
            self.user.id,
            lambda length: one_line(request, length),
            while_waiting=lambda: deadline.check("The model was still writing its order. /retry asks again."),
        )
        if order is None:
            raise ToolError("The model's order for it was not in the form asked for.", "Ask again.")
        return (yield from deadline.wait_for(lambda: tool.act(order)))

    def _ask(self, tool: Tool, step: Ask | Write, message: Message, replaces: int = 0) -> Question:
        """Open a tool's question, and record it as the answer to `message`.

        It is no generator: a step has to be on the stack when its callback returns, or the dialog counts as over.
        """

        def go_on(found: Any) -> Iterable[Event]:
            if not self.workspace.memory.conversations.has(self.user.conversation, message):
                raise UsageError("Another session has erased that request, so nothing was changed.", "Ask again.")
            reply = Message("user", storable(self.dialog.last_reply), datetime.now().astimezone())
            if isinstance(step, Ask):
                return [self._ask(tool, step.then(found), reply)]
            return self._write(tool, step, bool(found[1]), reply)

        if isinstance(step, Ask) and step.known is not None:
            self.dialog.steps.set(step.matcher, go_on)
            return self._ask(tool, step.then(step.known), message, replaces)
        self._record(message, step.question, replaces)
        matcher, choices = (step.matcher, step.choices) if isinstance(step, Ask) else (_CONSENT, ("yes", "no"))
        lapsed = f"The {tool.name} was not changed, because its question lapsed: {step.question.splitlines()[-1]}"
        question = Question(step.question, choices)
        return self.dialog.ask(question, matcher, go_on, on_drop=lambda: self.last_turn.add_action(lapsed))

    def _write(self, tool: Tool, step: Write, is_confirmed: bool, reply: Message) -> Events:
        unsure = "It may have been done all the same: check before you ask again."
        outcome = f"Stopped while waiting for the {tool.name}. {unsure}"
        try:
            outcome = (yield from Deadline(tool).wait_for(step.run, unsure)) if is_confirmed else "Nothing was changed."
            event: Event = Result(outcome)
        except MemorybotError as error:
            outcome, event = str(error), Failure(error)
        finally:
            self.last_turn.add_action(f"{step.question} {outcome}")
            self._record(reply, outcome)
        yield event

    def _record(self, question: Message, answer: str, replaces: int = 0) -> None:
        memory, self.last_turn.unanswered = self.workspace.memory, ""
        with memory.drafts.open(self.user.conversation, self.user.moves_seen, question, replaces) as draft:
            draft.cite((), self.files.paths)
            draft.add(answer)
            draft.end(is_whole=True)
        for recorded in memory.conversations.last_messages(self.user.conversation, 1):
            memory.settings.set(self.user.id, self._answer_key, recorded.id)

    @property
    def _answer_key(self) -> str:
        """The setting that holds the id of a tool's last answer, so that a resumed conversation still knows it."""
        return f"tool answer {self.user.conversation.name}"
