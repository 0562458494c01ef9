"""The best combination, by whichever way is quicker. Both ways prove the same one."""

from copy import copy

from comity_engine.points.requirement import named_clauses
from comity_engine.rules.satisfaction import Combination
from comity_engine.search.by_solver import by_solver, meeting_requirements
from comity_engine.search.by_sweeps import by_sweeps
from comity_engine.search.candidates import candidates
from comity_engine.search.goal import Goal, Optimum
from comity_engine.search.solver import Allowed
from comity_engine.search.table import MAX_NUMBER_POINTS, Table, tabulate
from comity_engine.search.work import AGAIN, SEARCH_STEPS, Effort, Work

_STEPS_BEFORE_THE_SOLVER = 3_000_000
_MOST_CLAUSES_TO_SOLVE = 60
"""With more, the solver rarely proves what sweeps cannot, and takes far longer to give up."""
_MOST_CELLS_TO_SOLVE = 60_000
"""Points times parties. The solver would spend its bound on reading a larger deal."""


def optimum(goal: Goal, effort: Effort = "usual") -> Optimum:
    if goal.earlier_floor:
        return by_solver(goal, None, Allowed.with_effort(effort))
    if goal.requirements:
        found = by_solver(goal, None, Allowed.with_effort(effort))
        return found if found.proven else _with_the_rest_swept(goal, found.points)
    if goal.sole_party is not None and _has_long_numbers(goal):
        found = by_solver(goal, None, Allowed.with_effort(effort))
        if found.proven:
            return found
    work = Work(SEARCH_STEPS * (AGAIN if effort == "again" else 1), quick=effort == "quick")
    table = tabulate(goal, work)
    if may_solve := _is_worth_solving(goal, table):
        work.limit = _STEPS_BEFORE_THE_SOLVER
    found = by_sweeps(goal, table, work)
    if found.proven or not may_solve:
        return found
    return by_solver(goal, found.points, Allowed.with_effort(effort))


def _with_the_rest_swept(goal: Goal, found: list[int] | None) -> Optimum:
    """On a large deal the solver may get nowhere, and most clauses do not need it."""
    named, rest = named_clauses(goal.requirements), copy(goal)
    rest.pinned = (
        {clause: found[clause] for clause in named} if found else meeting_requirements(goal)
    )
    swept = by_sweeps(rest, tabulate(rest, work := Work()), work).points if rest.pinned else None

    def measure(points: list[int]) -> tuple[int, int]:
        return goal.measure(Combination(goal.stake.contests, goal.stake.playbooks, points).totals)

    return Optimum(max(filter(None, (found, swept)), key=measure, default=None), False)


def _has_long_numbers(goal: Goal) -> bool:
    """Sweeps would then take only a sample, which a single proof has no use for."""
    clauses = range(len(goal.stake.points))
    points = sum([len(candidates(goal, clause)) for clause in clauses])
    return points > MAX_NUMBER_POINTS and len(clauses) <= _MOST_CLAUSES_TO_SOLVE


def _is_worth_solving(goal: Goal, table: Table) -> bool:
    return (
        goal.stake.rules.every_point
        and sum(map(len, table.points)) * len(goal.floors) <= _MOST_CELLS_TO_SOLVE
        and (len(table.points) <= _MOST_CLAUSES_TO_SOLVE or not table.complete)
    )
