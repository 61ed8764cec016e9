"""A constituency parser for plain text, with a grammar in which any sequence of children can be parsed."""

from svmstruct.blocks import allow_uncompiled

allow_uncompiled(__name__)
