"""Pickled models name `Options` at this path."""

from svmstruct.base.options import Options as Options
