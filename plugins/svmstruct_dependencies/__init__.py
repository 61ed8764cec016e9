"""Labelled dependency parsing of plain text, with its own tagger."""

from svmstruct.blocks import allow_uncompiled
from svmstruct_dependencies.parses import Parse
from svmstruct_dependencies.plugin import Dependencies

allow_uncompiled(__name__)

__all__ = ["Dependencies", "Parse"]
