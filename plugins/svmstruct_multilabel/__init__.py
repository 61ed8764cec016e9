"""Sets of labels for vectors, tables and documents: a graph whose nodes are the labels, each on or off."""
