"""A user's structure: its plugins layered, the searches derived from them, and its examples."""
