"""Reads the float32 tensors of a safetensors file."""

import json
import struct
from pathlib import Path

import numpy as np
from numpy.typing import NDArray


def map_tensors(path: Path) -> dict[str, NDArray[np.float32]]:
    """Map each tensor into memory. The file holds the header's length, a JSON header, then the tensors' bytes."""
    with path.open("rb") as file:
        (header_size,) = struct.unpack("<Q", file.read(8))
        header = json.loads(file.read(header_size))
    data = np.memmap(path, np.uint8, "r", 8 + header_size)
    return {
        name: data[slice(*entry["data_offsets"])].view("<f4").reshape(entry["shape"])
        for name, entry in header.items()
        if entry.get("dtype") == "F32"
    }
