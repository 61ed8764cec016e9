"""Bringing the tags of earlier releases' models to today's form."""

from __future__ import annotations

from typing import Any

from svmstruct_ner.schemes import Scheme


def tags(saved: dict[str, Any]) -> dict[str, Any]:
    """At first a scheme was its name and the outside tag, that tag was always legal, and no repeats were counted."""
    scheme = saved["scheme"]
    if isinstance(scheme, tuple) and len(scheme) == 2:
        scheme = Scheme(*scheme).save()
    return {"cover_all": False, "single_types": None, **saved, "scheme": scheme}
