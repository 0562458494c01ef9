"""The search over all combinations of feasible points, for `pareto`, `maxmin` and `walk_away`.

Read it in this order: `table` says what each point is worth, `optimum` asks for ever better
combinations, and `sweep` finds them, with bounds from `shortlist` and `weights`.

A result that is not proven depends on every step taken here and on what `work` was charged for
it. Journals hold such results, so a change to either is a change to the rules.
"""
