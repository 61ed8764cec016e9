"""What the weights see of a sentence: its words and its spans."""
