"""Which task the user means."""

from collections.abc import Callable, Sequence

from memorybot.text import one_line
from memorybot.tools.steps import Ask, Step, Write
from memorybot.tools.todoist import Task

_LISTED = 20

Then = Callable[[Task, str], Ask | Write]  # is given the task, and a remark to put before its question


def with_task(tasks: Sequence[Task], name: str, then: Then) -> Step:
    if found := _titled(tasks, name) or _holding(tasks, name):
        return _choose(found, then)
    if found := _closest(tasks, name):
        return _choose(found, then, f'No task matches "{name}" exactly. ')
    return f'Found no open task like "{name}". Nothing was changed.'


def _choose(tasks: Sequence[Task], then: Then, remark: str = "") -> Ask | Write:
    if len(tasks) == 1:
        return then(tasks[0], remark)
    listed = {str(number): task for number, task in enumerate(sorted(tasks, key=lambda task: task.due)[:_LISTED], 1)}

    def meant(reply: str) -> list[Task] | None:
        if task := listed.get(reply.rstrip(".")):
            return [task]
        holding = [] if reply.isdigit() else _holding(tasks, reply)
        return _titled(tasks, reply) or (holding if len(holding) == 1 else None)

    lines = [f"{number}. {task}" for number, task in listed.items()]
    if unlisted := len(tasks) - len(listed):
        lines.append(f"and {unlisted} more, which you can name by title")
    question = "\n".join([*lines, f"{remark}Which one of {len(tasks)}?"])
    return Ask(question, meant, lambda chosen: _choose(chosen, then), tuple(listed))


def _titled(tasks: Sequence[Task], name: str) -> list[Task]:
    def plain(text: str) -> str:
        return one_line(text).casefold().strip('".')

    return [task for task in tasks if plain(task.title) == plain(name)]


def _holding(tasks: Sequence[Task], name: str) -> list[Task]:
    wanted = _words(name)
    return [task for task in tasks if wanted and wanted <= _words(task.title)]


def _closest(tasks: Sequence[Task], name: str) -> list[Task]:
    """Of the titles that hold most of the name's words, or no other words, those that share the most."""
    wanted = _words(name)
    shared = {}
    for task in tasks:
        words = _words(task.title)
        if 2 * len(wanted & words) > len(wanted) or (words and words <= wanted):
            shared[task] = len(wanted & words)
    most = max(shared.values(), default=0)
    return [task for task in shared if shared[task] == most]


def _words(text: str) -> set[str]:
    from memorybot.storage.indexes.terms import terms

    return set(terms(text))
