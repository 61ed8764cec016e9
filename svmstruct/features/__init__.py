"""Numbering features and labels, and laying out their weights."""
