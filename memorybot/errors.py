"""Expected failures. Each names its cause and, in `hint`, the fix."""


class MemorybotError(Exception):
    """Something went wrong that the user can understand and usually mend."""

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(f"{message} {hint}".strip())
        self.message = message
        self.hint = hint


class UsageError(MemorybotError):
    """A command or an argument is not valid."""


class SettingsError(MemorybotError):
    """A setting is not valid."""


class SourceError(MemorybotError):
    """A file, page or video cannot be read."""


class StoreError(MemorybotError):
    """A store or the memory cannot be read or written."""


class StoreGoneError(StoreError):
    """A store that was in use is no longer there."""

    def __init__(self, name: str) -> None:
        hint = "It is not created again unasked: choose a store, or create one, with /ccs NAME or --store."
        super().__init__(f"The store {name} has been deleted.", hint)


class IndexDownError(StoreError):
    """An index, or its server, cannot be used just now. The record is not affected."""


class ProviderError(MemorybotError):
    """A model gave no answer, or only part of one."""


class ProviderBusyError(ProviderError):
    """The provider may accept the same request later."""

    def __init__(self, message: str, hint: str = "", retry_after: float | None = None) -> None:
        super().__init__(message, hint)
        self.retry_after = retry_after


class ToolError(MemorybotError):
    """A tool, such as the calendar, could not do what was asked."""


def missing_extra(feature: str, extra: str) -> SettingsError:
    return SettingsError(
        f"{feature} needs the extra {extra}.",
        f'Install it: uv sync --extra {extra} in a clone, or else pip install "memorybot[{extra}]".',
    )


def message_too_long(cause: str) -> UsageError:
    return UsageError(
        f"The message is too long: {cause}.",
        "Save it to a file and add it as a document with /add-docs or memorybot add, or raise MAX_PROMPT_TOKENS.",
    )


def describe_os_error(error: OSError) -> MemorybotError:
    place = f": {error.filename}" if error.filename else ""
    return MemorybotError(f"{error.strerror or error}{place}.", "Check the path, its permissions and the free space.")
