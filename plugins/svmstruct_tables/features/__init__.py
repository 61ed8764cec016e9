"""Featurisers turn records into matrices. They know nothing of the files that records come from."""
