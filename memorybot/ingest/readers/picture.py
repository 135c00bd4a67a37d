"""Reads pictures of text by OCR: a section for each, or for each page of a TIFF."""

import warnings
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, ImageSequence, UnidentifiedImageError

from memorybot.errors import SourceError
from memorybot.ingest import ocr
from memorybot.ingest.layout import arrange, without_doubtful_tables, write
from memorybot.ingest.layout.rows import group_rows
from memorybot.ingest.layout.spelling import mend, spellings_of
from memorybot.types import Section

# Pillow warns on the terminal of odd metadata, and of sizes that the limit here refuses.
warnings.filterwarnings("ignore", module=r"PIL\.")

MOST_MEGAPIXELS = 80
_FORMATS = ("PNG", "JPEG", "TIFF", "WEBP", "BMP", "GIF")  # by content, since a suffix is often wrong
_THUMBNAIL = (96, 96)
_LEAST_BACKGROUND = 0.35  # of a picture of text


def read(data: bytes) -> Iterator[Section]:
    if not ocr.is_installed():
        raise ocr.NotInstalledError
    with _open(BytesIO(data)) as file:
        # The other formats' frames are an animation, or a camera's previews.
        pages = ImageSequence.Iterator(file) if file.format == "TIFF" else [file]
        texts = [
            write(list(without_doubtful_tables(arrange(group_rows(ocr.recognise(_flat(page))))))) for page in pages
        ]
    if not any(texts):
        raise ocr.NoTextError("No text was recognised in it.")
    spellings = spellings_of(texts)
    for number, text in enumerate(texts, 1):
        if text:
            yield Section(mend(text, spellings), place=f"page {number}{ocr.MARK}")


def is_photo(source: Path | BytesIO) -> bool:
    """Whether a picture lacks the background of a page or a screen: pale paper, or one flat colour."""
    try:
        with _open(source) as file:
            file.draft("RGB", _THUMBNAIL)
            pixels = np.asarray(_flat(file).resize(_THUMBNAIL, Image.Resampling.NEAREST), dtype=int).reshape(-1, 3)
    except Exception:  # reading it will name the cause
        return False
    darkest, brightest = pixels.min(axis=1), pixels.max(axis=1)
    paper = np.mean((darkest > 110) & (darkest > 0.72 * brightest))
    flat = np.bincount(pixels // 4 @ [1, 64, 64 * 64]).max() / len(pixels)
    return bool(max(paper, flat) < _LEAST_BACKGROUND)


def _open(source: Path | BytesIO) -> Image.Image:
    try:
        return Image.open(source, formats=_FORMATS)
    except Image.DecompressionBombError:
        raise _too_large() from None
    except UnidentifiedImageError:
        raise SourceError("It is damaged, or not a picture.", "Save it again, as PNG or JPEG.") from None


def _flat(page: Image.Image) -> Image.Image:
    """A page as a viewer shows it: upright, in RGB, and with its transparent parts white."""
    if page.width * page.height > MOST_MEGAPIXELS * 10**6:
        raise _too_large()
    shown = ImageOps.exif_transpose(page)
    if shown.mode.startswith("I"):  # 16 bits, which a conversion would clip
        shown = Image.fromarray((np.asarray(shown) >> 8).astype(np.uint8))
    across, down = page.info.get("dpi", (0, 0))
    if down and 1.5 < across / down < 2.5:  # a fax has half as many lines to the inch
        shown = shown.resize((shown.width, 2 * shown.height))
    if not shown.has_transparency_data:
        return shown if shown.mode == "RGB" else shown.convert("RGB")
    shown = shown.convert("RGBA")
    paper = Image.new("RGB", shown.size, "white")
    paper.paste(shown, mask=shown)
    return paper


def _too_large() -> SourceError:
    return SourceError(f"It is over the limit of {MOST_MEGAPIXELS} megapixels for a picture.", "Scale it down.")
