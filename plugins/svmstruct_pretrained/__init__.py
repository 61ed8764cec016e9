"""Dense features from a frozen pretrained transformer or from word vectors, for any plugin. See docs/pretrained.md."""

from svmstruct_pretrained.features import OPTIONS, Pretrained

__all__ = ["OPTIONS", "Pretrained"]
