"""`learn`, `classify`, `evaluate` and `tune`."""
