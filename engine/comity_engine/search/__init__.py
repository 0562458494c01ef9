"""The search over all combinations of feasible points: for policies, floors and requirements.

`goal` and `candidates` say which combination is the best, and `optimum` picks a way to find it.
`by_sweeps` is the quick way for most deals, with `table`, `climb`, `sweep`, `shortlist` and
`blends`. `by_solver` takes requirements and the hard deals, with `encoding` and `solver`.
"""
