"""The search over all combinations of feasible points, for `pareto`, `maxmin` and `walk_away`.

Read it in this order: `table` says what each point is worth, `optimum` asks for ever better
combinations, and `climb` and `sweep` find them, with bounds from `shortlist` and `blends`.
"""
