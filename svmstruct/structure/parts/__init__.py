"""Plugins of parts: all that is derived from the hooks `parts`, `chosen`, `decode` and `part_marginals`."""
