"""CP-SAT itself: a model in its text format, and one run of it. All figures must fit 64 bits."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from comity_engine.points.conditions import Sum
from comity_engine.search.work import Exhausted

_PARAMETERS = """
    num_workers: 1  # which makes it deterministic
    cp_model_presolve: false  # with large coefficients, it proves optima that are none
    absolute_gap_limit: 0
    catch_sigint_signal: false
    linearization_level: 2
    symmetry_level: 0  # these three cost more than they save
    cp_model_probing_level: 0
    use_sat_inprocessing: false
"""
# The solver counts neither the reading of a model, nor all that it does with long numbers.
_WORK_PER_CHARACTER = 1e-7
_WORK_PER_CONFLICT = 5e-5

Values = Sequence[int]
"""By variable. A `Sum` here has variables as its terms, and a divisor of 1."""


class Run(NamedTuple):
    values: Values | None
    is_settled: bool
    """Whether it is sure that no values are better."""
    work: float


def model_text(bounds: Iterable[tuple[int, int]], constraints: Iterable[str], least: Sum) -> str:
    """It asks for the lowest value of the sum `least`."""
    parts = [f"variables {{ domain: {[low, high]} }}" for low, high in bounds]
    parts += constraints
    return "\n".join([*parts, f"objective {{ {_terms(least)} }}"] if least.terms else parts)


def work_to_read(text: str) -> float:
    return len(text) * _WORK_PER_CHARACTER


def run(text: str, way: str, work: float) -> Run:
    """`way` holds further parameters. Raises `Exhausted` if the solver refuses the model."""
    # Only the deals that need the solver wait for it to load.
    from ortools.sat.python import cp_model_helper as sat

    model, parameters, wrapper = sat.CpModelProto(), sat.SatParameters(), sat.SolveWrapper()
    model.parse_text_format(text)
    parameters.parse_text_format(f"{_PARAMETERS} {way} max_deterministic_time: {work}")
    wrapper.set_parameters(parameters)
    response = wrapper.solve(model)  # type: ignore[no-untyped-call]
    if (status := response.status.name) == "MODEL_INVALID":
        raise Exhausted
    values = list(response.solution) if status in ("OPTIMAL", "FEASIBLE") else None
    done = response.deterministic_time + response.num_conflicts * _WORK_PER_CONFLICT
    return Run(values, status in ("OPTIMAL", "INFEASIBLE"), done)


def constraint(body: str, when: int | None = None) -> str:
    """It holds always, or `when` a variable is 1."""
    condition = "" if when is None else f"enforcement_literal: {when} "
    return f"constraints {{ {condition}{body} }}"


def exactly_one(variables: Iterable[int]) -> str:
    return f"exactly_one {{ literals: {list(variables)} }}"


def any_of(variables: Iterable[int]) -> str:
    return f"bool_or {{ literals: {list(variables)} }}"


def product(target: int, left: int, right: int) -> str:
    parts = [f"{{ vars: {variable} coeffs: 1 }}" for variable in (target, left, right)]
    return "int_prod {{ target {} exprs {} exprs {} }}".format(*parts)


def linear(sum: Sum, *, exactly: bool = False) -> str:
    """That the sum is at least 0, or exactly that."""
    domain = [-sum.constant, -sum.constant if exactly else 2**63 - 1]
    return f"linear {{ {_terms(sum)} domain: {domain} }}"


def _terms(sum: Sum) -> str:
    return f"vars: {[each[0] for each in sum.terms]} coeffs: {[each[1] for each in sum.terms]}"
