"""Downloads model files from Hugging Face, with progress events."""

import io
import logging
import os
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any

import platformdirs

from memorybot.background import in_thread
from memorybot.errors import ProviderError
from memorybot.events import Progress, Steps


def model_folder(repository: str) -> Path:
    """Return the folder for a prepared model. It is in the user's cache, so that all homes share it."""
    return platformdirs.user_cache_path("memorybot", appauthor=False) / "models" / repository.replace("/", "--")


def wait_for_lock(folder: Path) -> Steps[AbstractContextManager[object]]:
    """Take the lock on a model's folder, so that of several processes one prepares it. Ctrl-C ends the wait."""
    from filelock import FileLock, Timeout

    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / "prepare.lock", thread_local=False)
    while True:
        with suppress(Timeout):
            return lock.acquire(timeout=0.1)
        yield Progress("Waiting for another download of the model")


def download(repository: str, filename: str) -> Steps[Path]:
    """Download one file of a repository into the hub's cache, and return its path."""
    from memorybot import network

    network.check_proxies(ProviderError)
    if network.uses_socks():  # the hub's helper for large files has a client of its own, which may go round it
        os.environ.setdefault("HF_HUB_DISABLE_XET", "1")
    network.exempt_this_machine([os.environ.get("HF_ENDPOINT", "")])

    from huggingface_hub import constants, hf_hub_download
    from tqdm import tqdm

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    bars: list[Any] = []

    class SilentBar(tqdm):  # type: ignore[type-arg]
        """Counts bytes and draws nothing. `tqdm_class` is the hub's documented way to follow a download."""

        def __init__(self, *_: Any, total: int = 0, initial: int = 0, **__: Any) -> None:
            super().__init__(total=total, initial=initial, file=io.StringIO(), disable=False)
            bars.append(self)

    def progress() -> Progress:
        done, total = (int(bars[0].n), int(bars[0].total or 0)) if bars else (0, 0)
        return Progress(f"Downloading {repository.rpartition('/')[2]}", done, total, "B")

    try:
        path: str = yield from in_thread(lambda: hf_hub_download(repository, filename, tqdm_class=SilentBar), progress)
    except Exception as error:  # the hub's client and its HTTP library share no base class
        is_the_disk = isinstance(error, OSError) and error.errno is not None
        known = None if is_the_disk else network.connection_error(error, constants.ENDPOINT, ProviderError)
        raise ProviderError(
            f"Cannot download {repository} from Hugging Face ({type(error).__name__}).",
            str(known or "Check the network and the free disk space, or run /setup to use a provider."),
        ) from error
    return Path(path)
