"""The table of lookups, and how a model's call of one is checked and run.

A lookup is a typed function whose docstring and parameter annotations are what the model reads.
"""

import inspect
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from memorybot.errors import UsageError
from memorybot.events import Steps
from memorybot.models.schemas import json_schema
from memorybot.services.lookups.context import LookupContext, LookupResult
from memorybot.services.lookups.list_sources import list_sources
from memorybot.services.lookups.query_table import query_table
from memorybot.services.lookups.read import read
from memorybot.services.lookups.recall import recall
from memorybot.services.lookups.search import search
from memorybot.text import one_line, storable
from memorybot.types import ToolCall, ToolSpec

_LONGEST_ARGUMENTS = 20_000  # characters


@dataclass(frozen=True)
class Lookup:
    function: Callable[..., Steps[LookupResult]]

    @cached_property
    def spec(self) -> ToolSpec:
        """The lookup as a tool. An optional parameter is simply not required, which every provider understands."""
        schema = json_schema(self._arguments)
        for name, field in schema["properties"].items():
            plain = {key: value for key, value in field.items() if key not in ("default", "anyOf")}
            schema["properties"][name] = field.get("anyOf", [{}])[0] | plain
        del schema["additionalProperties"]
        return ToolSpec(self.function.__name__, inspect.getdoc(self.function) or "", schema)

    def run(self, context: LookupContext, arguments: str) -> Steps[LookupResult]:
        """Run it with a model's JSON arguments. A null counts as left out, and a number as its digits."""
        if len(arguments) > _LONGEST_ARGUMENTS:
            raise UsageError(f"The arguments are over {_LONGEST_ARGUMENTS:,} characters.", "Send shorter ones.")
        takes = f"{self.spec.name} takes a JSON object with {', '.join(self._arguments.model_fields)}."
        try:
            given = json.loads(arguments.strip() or "{}")
        except (ValueError, RecursionError) as error:
            raise UsageError(f"The arguments are not valid JSON: {error}.", takes) from error
        if not isinstance(given, dict):
            raise UsageError("The arguments are not a JSON object.", takes)
        filled = {name: storable(one) if isinstance(one, str) else one for name, one in given.items()}
        try:
            checked = self._arguments.model_validate(
                {name: one for name, one in filled.items() if one not in (None, "")}
            )
        except ValidationError as error:
            causes = "; ".join(f"{'.'.join(map(str, one['loc']))}: {one['msg']}" for one in error.errors())
            raise UsageError(f"The arguments are wrong ({one_line(causes, 300)}).", takes) from error
        return self.function(context, **dict(checked))

    @cached_property
    def _arguments(self) -> type[BaseModel]:
        fields: dict[str, Any] = {}
        for name, parameter in list(inspect.signature(self.function).parameters.items())[1:]:
            kind, description = get_args(parameter.annotation)
            default = ... if parameter.default is parameter.empty else parameter.default
            fields[name] = kind, Field(default, description=description)
        config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)
        return create_model(self.function.__name__, __config__=config, **fields)


ON_DOCUMENTS = (Lookup(search), Lookup(read), Lookup(list_sources), Lookup(query_table))
ON_MEMORY = (Lookup(recall),)


def run_call(lookups: Sequence[Lookup], context: LookupContext, call: ToolCall) -> Steps[LookupResult]:
    """Run a model's call, if it is of one of these lookups. A wrong call raises an error that names its cause."""
    by_name = {lookup.spec.name: lookup for lookup in lookups}
    if call.name not in by_name:
        raise UsageError(f"There is no lookup {one_line(call.name, 40)!r}.", f"There are {', '.join(by_name)}.")
    return by_name[call.name].run(context, call.arguments)
