"""A trained model, and its saving and opening."""

from svmstruct.model.model import _rebuild as _rebuild  # pickled models name it at this path
