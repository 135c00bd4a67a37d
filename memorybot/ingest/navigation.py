"""Finds the menus and footers that a site repeats on its pages without marking them as such."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby

from memorybot.ingest.markup import Block

_MENU_LINK_SHARE = 0.6  # not all of it: a menu may leave the current page unlinked


class Navigation:
    """Removes boilerplate from the pages of one crawl.

    Repeated links are removed from every page. Other repeated text may be real content, so one page keeps it.
    """

    def __init__(self) -> None:
        self._pages_with: Counter[int] = Counter()
        self._kept: set[int] = set()

    def count(self, blocks: Sequence[Block]) -> None:
        """Count a page's blocks, to learn which ones repeat across pages."""
        self._pages_with.update({hash(block.text) for block in blocks})

    def mark_kept(self, blocks: Sequence[Block]) -> None:
        """Record that these blocks were kept, so that later pages can drop them."""
        self._kept.update(hash(block.text) for block in blocks)

    def strip(self, blocks: Sequence[Block]) -> list[Block]:
        """Return a page's blocks without menus, and without headers and footers that an earlier page kept."""
        boxes = [self._without_menu(list(box)) for _, box in groupby(blocks, lambda block: block.box)]
        known = [all(not block.is_content and hash(block.text) in self._kept for block in box) for box in boxes]
        # Between a page's own texts, a repeated line such as a price belongs to them.
        own = [place for place, box in enumerate(boxes) if not known[place] and not _is_menu(box)]
        body = range(own[0], own[-1]) if own else range(0)
        return [block for place, box in enumerate(boxes) if place in body or not known[place] for block in box]

    def _without_menu(self, box: list[Block]) -> list[Block]:
        is_menu = _is_menu(box)
        return [block for block in box if not ((is_menu or block.link_share == 1) and self._is_repeated(block))]

    def _is_repeated(self, block: Block) -> bool:
        return not block.level and not block.is_content and self._pages_with[hash(block.text)] > 1


def _is_menu(box: Sequence[Block]) -> bool:
    """Whether a container's text is mostly links."""
    linked = sum(block.link_share * len(block.text) for block in box)
    return linked > _MENU_LINK_SHARE * sum(len(block.text) for block in box)
