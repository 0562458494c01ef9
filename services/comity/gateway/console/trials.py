"""The playground's examples, and what the engine makes of them with other playbooks."""

from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from importlib.resources import as_file, files
from typing import Annotated, Literal, get_args

from pydantic import Field

from comity.embedded import play
from comity.files.load import load
from comity.files.scenario import Scenario
from comity.gateway.console.drawing import draw
from comity.gateway.console.forms import filled_form
from comity.report import operator_view
from comity.report.wording import Wording
from comity_contracts.deal import Policy, Settings
from comity_contracts.limits import MAX_PARTIES
from comity_contracts.model import Model
from comity_contracts.numbers import Exact
from comity_contracts.playbook import Playbook
from comity_engine import Alternatives, Story

Example = Literal[
    "one-clause", "saas-renewal", "software-order", "budget-split", "consortium", "red-lines"
]

_AIMS = {
    "stake": "Each clause by its stakes",
    "pareto": "Gains, with no loser",
    "maxmin": "Best for the worst-off",
}


class Trial(Model):
    """It names no deal, so the clauses are an example's. So are the settings that it leaves out."""

    playbooks: dict[str, Playbook] = Field(max_length=MAX_PARTIES)
    policy: Policy | None = None
    rigidity_cost: Annotated[Decimal, Exact(0)] | None = None
    rounds: bool | None = None


@dataclass(slots=True)
class PolicyColumn:
    policy: Policy
    how: str
    terms: list[str]
    satisfaction: list[float]
    proven: bool


@cache
def example(name: Example) -> Scenario:
    with as_file(files("comity.gateway.console") / "examples" / f"{name}.yaml") as path:
        return load(path)


@cache
def draw_playground(name: Example) -> str:
    scenario = example(name)
    points = scenario.in_points()
    forms = [
        filled_form(scenario, points.deal, party, points.sources[index])
        for party, index in zip(scenario.parties, points.deal.listed_parties, strict=True)
    ]
    return draw(
        "playground",
        examples={each: example(each) for each in get_args(Example)},
        name=name,
        deal=scenario.deal,
        forms=forms,
        **_findings(name, Trial(playbooks=scenario.playbooks)),
    )


def draw_trial(name: Example, trial: Trial) -> str:
    return draw("trial", name=name, **_findings(name, trial))


def _findings(name: Example, trial: Trial) -> dict[str, object]:
    scenario = example(name)
    changes = trial.model_dump(include={"policy", "rigidity_cost"}, exclude_none=True)
    if trial.rounds is not None:
        changes["max_rounds"] = Settings().max_rounds if trial.rounds else 0
    settings = scenario.settings.model_copy(update=changes)
    story = play(scenario.model_copy(update={"playbooks": trial.playbooks, "settings": settings}))
    return {"view": operator_view(story), "columns": _policy_columns(story)}


def _how(story: Story, policy: Policy) -> str:
    """A policy's own way, unless a requirement or a floor made another search decide."""
    assert story.resolution is not None
    search = story.resolution.search_for(policy)
    if search in (None, policy):
        return _AIMS[policy]
    return "As maxmin, to meet a requirement" if search == "maxmin" else "Moved to meet a walk-away"


def _policy_columns(story: Story) -> list[PolicyColumn]:
    wordings = list(map(Wording, story.deal.clauses, story.machine.deal.clauses))
    return [
        PolicyColumn(
            policy,
            _how(story, policy),
            [each.text(each.line.point(outcome.terms[each.clause.id], ())) for each in wordings],
            list(outcome.satisfaction.values()),
            outcome.proven,
        )
        for policy, outcome in Alternatives(story).by_policy().items()
        if not outcome.reason
    ]
