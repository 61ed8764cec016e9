"""Dense features from a frozen pretrained transformer or from word vectors, for any plugin. See docs/pretrained.md."""

from svmstruct_pretrained.cutting import CUTTINGS, tokens
from svmstruct_pretrained.features import OPTIONS, Pretrained

__all__ = ["CUTTINGS", "OPTIONS", "Pretrained", "tokens"]
