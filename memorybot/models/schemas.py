"""JSON schemas in the subset that providers' strict modes take."""

from typing import Any

Schema = dict[str, Any]

TEXT: Schema = {"type": "string"}


def record_of(**fields: Schema) -> Schema:
    """Strict mode wants every field required, and no others."""
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def list_of(items: Schema) -> Schema:
    return {"type": "array", "items": items}


def one_of(*choices: str) -> Schema:
    return {"type": "string", "enum": list(choices)}
