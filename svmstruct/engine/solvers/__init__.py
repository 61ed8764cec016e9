"""The solvers of the dual QP, and the choice between them."""
