"""The only code that knows numba's insides."""
