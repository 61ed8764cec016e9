"""Bringing the checkpoints of earlier releases to today's form."""

from __future__ import annotations

from typing import Any


def checkpoint_header(header: dict[str, Any]) -> dict[str, Any]:
    if header["version"] >= 3:
        return header
    # Version 1 has no digest of the examples, and that of version 2 covers the classes that held them then.
    # Such a checkpoint is known by its gold Ψ alone.
    # Version 1 is also from before some defaults were tuned, and so counts as a release of its own.
    upgraded = header | {"began_in": "0.0.0" if header["version"] == 1 else "0.1.0", "examples": None}
    # These switches were off by default, and are now left open.
    were_off = [name for name in ("bias", "standardize") if header["options"].get(name) == "False"]
    return upgraded | {"options": header["options"] | dict.fromkeys(were_off, "None")}
