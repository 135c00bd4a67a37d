"""Loads the files of an embedded embedder. The libraries are slow to import, so that waits until then."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from memorybot.errors import ProviderError

if TYPE_CHECKING:
    from tokenizers import CompiledTokenizer


def load_model(path: Path) -> Any:
    """An ONNX Runtime session that takes one core for each run."""
    import onnxruntime

    onnxruntime.set_default_logger_severity(3)
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def load_tokenizer(path: Path) -> "CompiledTokenizer":
    from tokenizers import Tokenizer

    return Tokenizer.from_file(str(path)).compile()


@contextmanager
def reporting_damage(folder: Path) -> Iterator[None]:
    """Report a failure to read a model's files, with the folder that has to go."""
    try:
        yield
    except ImportError:
        raise
    except Exception as error:  # the libraries raise plain Exceptions
        raise ProviderError(
            "The embedding model's files are damaged.", f"Delete {folder} to fetch them again."
        ) from error
