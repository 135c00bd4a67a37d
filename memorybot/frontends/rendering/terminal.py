"""Chooses between plain and styled output."""

import sys

from memorybot.frontends.rendering.plain import PlainRenderer


def choose_renderer() -> PlainRenderer:
    """Styled on a terminal, and plain otherwise. Rich is slow to import, so a pipe does without it."""
    if not sys.stdout.isatty():
        return PlainRenderer()
    from memorybot.frontends.rendering.styled import StyledRenderer

    return StyledRenderer()
