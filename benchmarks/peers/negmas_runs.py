"""NegMAS in process: alternating offers between its stock agents."""

import time

from negmas import SAOMechanism, Scenario, make_issue, make_os
from negmas.preferences import LinearAdditiveUtilityFunction, TableFun
from negmas.sao import BoulwareTBNegotiator, MiCRONegotiator

import comity
from comity_engine.rules.satisfaction import satisfactions
from comity_engine.rules.stake import weigh
from comity_engine.rules.versions import rules_of

BOULWARE = BoulwareTBNegotiator, 100
MICRO = MiCRONegotiator, 5000


def from_genius(domain, profiles):
    scenario = Scenario.from_genius_files(
        domain, profiles, ignore_discount=True, safe_parsing=False
    )
    return scenario.outcome_space, scenario.ufuns


def from_comity(scenario: comity.Scenario):
    """The same deal, where a party's utility is its overall satisfaction."""
    points = scenario.in_points()
    positions = zip(*[playbook.positions for playbook in points.playbooks], strict=True)
    rules = rules_of(None)
    contests = [weigh(*each, rules) for each in zip(points.deal.clauses, positions, strict=True)]
    space = make_os([make_issue(list(range(c.clause.last + 1)), c.clause.id) for c in contests])
    utilities = []
    for party, playbook in enumerate(points.playbooks):
        tables = [
            TableFun({p: satisfactions(c, p)[party] / rules.full for p in range(c.clause.last + 1)})
            for c in contests
        ]
        weights = [weight / playbook.total_weight for weight in playbook.weights]
        utilities.append(
            LinearAdditiveUtilityFunction(tables, weights, outcome_space=space, reserved_value=0)
        )
    return space, utilities


def negotiate(space, utilities, agents):
    """The seconds that one session takes on a loaded scenario, and its agreement, if any."""
    kind, steps = agents
    started = time.perf_counter()
    session = SAOMechanism(outcome_space=space, n_steps=steps)
    for utility in utilities:
        session.add(kind(), ufun=utility)
    agreement = session.run().agreement
    return time.perf_counter() - started, agreement
