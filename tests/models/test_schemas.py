from typing import Literal

import pytest

from memorybot.models.schemas import TEXT, StrictModel, json_schema, list_of, one_of, parse_reply, record_of


class Item(StrictModel):
    title: str
    size: Literal["small", "large"]


class Order(StrictModel):
    items: list[Item]


PLAIN = record_of(items=list_of(record_of(title=TEXT, size=one_of("small", "large"))))


def test_a_model_is_sent_without_titles_or_references():
    assert json_schema(Order) == json_schema(PLAIN) == PLAIN


def test_a_model_gives_an_object_and_a_plain_schema_a_dict():
    text = '{"items": [{"title": "tea \\ud83d", "size": "small"}]}'
    assert parse_reply(Order, text).items[0].title == parse_reply(PLAIN, text)["items"][0]["title"] == "tea \ud83d"


@pytest.mark.parametrize("form", [Order, PLAIN], ids=["model", "plain"])
@pytest.mark.parametrize(
    "text", ["tea", "[]", "{}", '{"items": [], "more": 1}', '{"items": [{"title": "tea", "size": "huge"}]}']
)
def test_a_reply_of_another_form_is_refused(form, text):
    with pytest.raises(ValueError):
        parse_reply(form, text)
