from memorybot.tools.matching import with_task
from memorybot.tools.steps import Write
from memorybot.tools.todoist import Task


def find(name, *titles):
    tasks = [Task(str(number), title, None, "no date", False) for number, title in enumerate(titles)]
    return with_task(tasks, name, lambda task, remark: Write(remark + task.title, lambda: task.id))


def reply(ask, text):
    return ask.then(ask.matcher(text))


def test_one_shared_word_is_no_match():
    assert "Found no open task" in find("call the plumber", "Call mum")


def test_a_match_that_is_not_exact_says_so():
    assert find("plumber", "Call mum", "Call the plumber").question == "Call the plumber"
    assert find("pay gas bill", "Pay water bill").question == 'No task matches "pay gas bill" exactly. Pay water bill'
    assert find("dentist appointment", "Dentist").question.endswith("exactly. Dentist")


def test_one_of_many_is_chosen_by_number_or_title():
    ask = find("invoice", *(f"Pay invoice {letter}x" for letter in "abcdefghijklmnopqrstuv"))
    assert '10. "Pay invoice jx"' in ask.question
    assert "and 2 more" in ask.question
    assert reply(ask, "10").question == "Pay invoice jx"
    assert reply(ask, "pay invoice VX").question == "Pay invoice vx"
    assert reply(ask, "cx").question == "Pay invoice cx"
    assert ask.matcher("21") is ask.matcher("What is an invoice?") is None


def test_a_title_that_two_tasks_have_is_asked_again():
    ask = reply(find("milk", "Warm milk", "Buy milk", "Buy milk"), "Buy milk")
    assert reply(ask, "2").run() == "2"
