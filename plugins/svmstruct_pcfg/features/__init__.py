"""What the weights see of a sentence: its words and spans, the scores that they give, and Ψ."""
