import numpy as np

from svmstruct.blocks import kernel


@kernel
def factorial(n):
    return 1 if n < 2 else n * factorial(n - 1)


@kernel
def is_even(n):
    return True if n == 0 else is_odd(n - 1)


@kernel
def is_odd(n):
    return False if n == 0 else is_even(n - 1)


@kernel
def ones(n):
    if n < 0:
        raise ValueError("negative")
    return np.ones(n)


@kernel
def use_all(n):
    return factorial(n), is_even(n), ones(n - 1).sum()


def test_kernels_may_recurse_and_be_called_from_both_sides():
    assert use_all(5) == (120, False, 4)
    assert (factorial(6), is_even(6), is_odd(6), ones(2).tolist()) == (720, True, False, [1, 1])


def test_a_callee_may_raise():
    with np.testing.assert_raises_regex(ValueError, "negative"):
        use_all(0)
