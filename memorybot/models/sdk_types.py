"""Defers the import of the OpenAI SDK's typed models, which our plain JSON requests never use.

`import openai` loads hundreds of them. That is half of its time, and about a third of a `memorybot ask`. The SDK has
no setting for it, and importlib's LazyLoader saves nothing, since importing one submodule triggers the whole package.
So this relies on the SDK's layout: its version is bounded, and tests/test_library_internals.py checks the saving.
Only the command line calls it, so a program that imports memorybot gets the SDK unchanged.
"""

import sys
import threading
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, module_from_spec
from types import ModuleType
from typing import Any


def defer_sdk_types() -> None:
    """Make `openai.types` and two packages in it lazy. Does nothing once the SDK has been imported."""
    if "openai" in sys.modules or not (sdk := find_spec("openai")):
        return
    if types := PathFinder.find_spec("openai.types", sdk.submodule_search_locations):
        package = _lazy_package(types)
        for name in ("responses", "shared"):
            if inner := PathFinder.find_spec(f"openai.types.{name}", types.submodule_search_locations):
                vars(package)[name] = _lazy_package(inner)


def _lazy_package(spec: ModuleSpec) -> ModuleType:
    """Register a package whose `__init__` runs when a name is first missing from it. Its submodules import as usual."""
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
