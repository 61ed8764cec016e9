"""Searches over the labels of a graph's nodes, which see only arrays of scores."""
