import re

from memorybot import ContextMap


def ordering(context, orders):
    def size_chosen(size):
        context.set("ham|olives", lambda topping: topping_chosen(size[0], topping[0]))
        return "Which topping?"

    def topping_chosen(size, topping):
        context.set(lambda text: text == "yes", lambda _: orders.append((size, topping)))
        return "Shall I order it?"

    context.set(re.compile("small|large"), size_chosen)


def test_an_older_step_takes_a_changed_answer_and_drops_the_later_ones():
    context, orders = ContextMap().get_or_create("ann"), []
    ordering(context, orders)
    replies = [context.match(text).result for text in ("small", "ham", "large", "OLIVES", "yes")]
    assert replies == ["Which topping?", "Shall I order it?", "Which topping?", "Shall I order it?", None]
    assert orders == [("large", "OLIVES")]
    assert not context.is_set()


def test_input_that_matches_nothing_ends_the_dialog():
    context, orders = ContextMap().get_or_create("ann"), []
    ordering(context, orders)
    context.match("small")
    context.match("ham")
    assert context.match("a small question") is None
    assert context.match("yes") is None
    assert orders == []


def test_steps_expire():
    now = [0]
    context = ContextMap(lifetime=60, clock=lambda: now[0]).get_or_create("ann")
    context.set("yes", str)
    now[0] = 61
    assert not context.is_set()
    assert context.match("yes") is None


def test_steps_and_users_are_bounded():
    contexts = ContextMap(max_steps=2, max_users=2)
    for word in "abc":
        contexts.get_or_create("ann").set(word, str)
    contexts.get_or_create("bob").set("x", str)
    assert contexts.get_or_create("ann").match("a") is None
    contexts.get_or_create("cy")
    assert not contexts.get_or_create("bob").is_set()
