"""The best combination, by whichever way is quicker. Both ways prove the same one."""

from comity_engine.search.by_solver import by_solver
from comity_engine.search.by_sweeps import by_sweeps
from comity_engine.search.goal import Goal, Optimum
from comity_engine.search.solver import Allowed
from comity_engine.search.table import tabulate
from comity_engine.search.work import AGAIN, SEARCH_STEPS, Effort, Work

_STEPS_BEFORE_THE_SOLVER = 2_000_000
_MOST_CELLS_TO_SOLVE = 60_000
"""Options times parties. The solver would spend its bound on reading a larger deal."""


def optimum(goal: Goal, effort: Effort = "usual") -> Optimum:
    stake, parties = goal.stake, len(goal.floors)
    if goal.requirements:
        return by_solver(goal, None, Allowed.with_effort(effort))
    work = Work(SEARCH_STEPS * (AGAIN if effort == "again" else 1), quick=effort == "quick")
    table = tabulate(goal, work)
    can_solve = (
        stake.rules.every_point and sum(map(len, table.points)) * parties <= _MOST_CELLS_TO_SOLVE
    )
    if can_solve and (parties > 2 or not table.complete):
        work.limit = _STEPS_BEFORE_THE_SOLVER
    found = by_sweeps(goal, table, work)
    if found.proven or not can_solve:
        return found
    return by_solver(goal, found.points, Allowed.with_effort(effort))
