"""The names that Tab offers in a shell. No store is opened and no server is asked, so that it is quick."""

from memorybot.config import Settings
from memorybot.documents.names import resolve_store_name, valid_names


def store_names(settings: Settings) -> list[str]:
    return valid_names(path.name for path in settings.stores_dir.glob("*/"))


def source_names(settings: Settings, store: str | None) -> list[str]:
    """Those of a store, by default the last used one. There are none with PostgreSQL."""
    from memorybot.documents.catalog import shortest_names
    from memorybot.storage.sql import peek

    if "DATABASE_URL" in settings.values:
        return []
    name = store or peek.last_store(settings.memory_dir) or settings.default_store
    folder = settings.stores_dir / resolve_store_name(store_names(settings), name)
    return list(shortest_names(peek.source_keys(folder)).values())
