"""The chain's recurrences, one to a file. They see scores, and never a feature, a weight or a gradient.

`viterbi` and `forward_backward` serve every chain. `k_best_viterbi` and `viterbi_by_cost` answer questions that those
two cannot. All four walk a `Lattice`, and ask `arcs_at` for one position's array of scores at a time, because the
arcs of a whole sequence need not fit in memory. The two `first_order_` files only buy speed.

benchmarks/recurrences.py measures what each of the four extra ones buys.
"""
