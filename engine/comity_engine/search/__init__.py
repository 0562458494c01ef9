"""The search over all combinations of feasible points, for `pareto`, `maxmin` and `walk_away`.

Read it in this order: `table` says what each point is worth, `optimum` asks for ever better
combinations, and `climb` and `sweep` find them, with bounds from `shortlist` and `blends`.

A result that is not proven depends on every step taken here and on what `work` was charged for
it. Journals hold such results, so a change to either is a change to the rules.
"""
