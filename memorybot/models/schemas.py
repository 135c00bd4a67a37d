"""The forms of structured replies, as JSON schemas in the subset that providers' strict modes take."""

import json
from typing import Any

from pydantic import BaseModel, ConfigDict
from pydantic.json_schema import GenerateJsonSchema

Schema = dict[str, Any]


class StrictModel(BaseModel):
    """The base class of a structured reply. Strict mode wants every field required, and no others."""

    model_config = ConfigDict(extra="forbid", defer_build=True)


class _WithoutTitles(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def json_schema(form: type[BaseModel] | Schema) -> Schema:
    """The schema to send. It has no titles, which cost tokens, and no references, which not every server follows."""
    if isinstance(form, dict):
        return form
    schema = form.model_json_schema(schema_generator=_WithoutTitles)
    definitions = schema.pop("$defs", {})

    def inlined(part: Schema) -> Schema:
        if "$ref" in part:
            return inlined(definitions[part["$ref"].rpartition("/")[2]])
        part = {key: value for key, value in part.items() if key != "title"}
        if "properties" in part:
            part["properties"] = {name: inlined(field) for name, field in part["properties"].items()}
        if "anyOf" in part:
            part["anyOf"] = list(map(inlined, part["anyOf"]))
        if "items" in part:
            part["items"] = inlined(part["items"])
        return part

    return inlined(schema)


def parse_reply(form: type[BaseModel] | Schema, text: str) -> Any:
    """Check JSON text against a form, and return a model or, for a plain schema, a dict. Raises ValueError."""
    if not isinstance(form, dict):
        return form.model_validate(json.loads(text))
    import jsonschema  # pydantic checks only its own models

    try:
        jsonschema.validate(reply := json.loads(text), form)
    except jsonschema.ValidationError as error:
        raise ValueError(error.message) from error
    return reply


# A tool may also give its form as a plain schema, built with these.

TEXT: Schema = {"type": "string"}


def record_of(**fields: Schema) -> Schema:
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def list_of(items: Schema) -> Schema:
    return {"type": "array", "items": items}


def one_of(*choices: str) -> Schema:
    return {"type": "string", "enum": list(choices)}
