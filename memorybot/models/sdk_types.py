"""Spares a start half of the OpenAI SDK's import: hundreds of typed models, which our requests do without."""

import sys
import threading
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, module_from_spec
from types import ModuleType
from typing import Any


def defer_sdk_types() -> None:
    """Let these packages import all their modules only once a name is asked of them, as LangChain's providers do."""
    if "openai" in sys.modules or not (sdk := find_spec("openai")):
        return
    if types := PathFinder.find_spec("openai.types", sdk.submodule_search_locations):
        package = _deferred(types)
        if responses := PathFinder.find_spec("openai.types.responses", types.submodule_search_locations):
            vars(package)["responses"] = _deferred(responses)


def _deferred(spec: ModuleSpec) -> ModuleType:
    package = sys.modules[spec.name] = module_from_spec(spec)
    lock, loaders = threading.RLock(), [spec.loader]

    def look_up(name: str) -> Any:
        with lock:
            if loaders and (loader := loaders.pop()):
                loader.exec_module(package)
        if name not in vars(package):
            raise AttributeError(f"module {spec.name!r} has no attribute {name!r}")
        return vars(package)[name]

    vars(package)["__getattr__"] = look_up
    return package
