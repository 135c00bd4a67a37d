"""Extracts from HTML the blocks of text that a browser would show."""

from memorybot.ingest.charsets import decode_declared
from memorybot.ingest.markup.builder import Block
from memorybot.ingest.markup.parsing import parse, parse_text
from memorybot.ingest.markup.walk import blocks

__all__ = ["Block", "blocks", "decode_declared", "parse", "parse_text"]
