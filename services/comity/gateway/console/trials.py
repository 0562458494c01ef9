"""The playground's examples, and what the engine makes of them with other playbooks."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import as_file, files
from typing import Literal, get_args

from pydantic import Field

from comity.embedded import play
from comity.files.load import load
from comity.files.scenario import Scenario
from comity.gateway.console.drawing import draw
from comity.gateway.console.forms import filled_form
from comity.gateway.console.typed import TypedPlaybook, checked_playbook
from comity.importers.yaml_text import yaml_text
from comity.report import operator_view
from comity.report.sentences import policy_in_brief
from comity.report.wording import Wording
from comity_contracts.deal import Policy, Settings
from comity_contracts.limits import MAX_PARTIES
from comity_contracts.model import Model, validate
from comity_contracts.problems import Problems
from comity_engine import Alternatives, Story

Example = Literal[
    "one-clause", "saas-renewal", "software-order", "budget-split", "consortium", "red-lines"
]


class Trial(Model):
    """It names no deal, so the clauses are an example's. So are the settings that it leaves out."""

    playbooks: dict[str, TypedPlaybook] = Field(max_length=MAX_PARTIES)
    policy: Policy | None = None
    rigidity_cost: str | None = None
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
        **_findings(scenario),
    )


def draw_trial(name: Example, trial: Trial) -> str:
    return draw("trial", name=name, **_findings(_changed(name, trial)))


def scenario_file(name: Example, trial: Trial) -> str:
    scenario = _changed(name, trial)
    return yaml_text(scenario.model_dump(mode="json", exclude_defaults=True))


def _changed(name: Example, trial: Trial) -> Scenario:
    """Raises `BadInput` with the faults of every playbook, and of the settings."""
    scenario, problems, playbooks = example(name), Problems(), {}
    changes = trial.model_dump(include={"policy", "rigidity_cost"}, exclude_none=True)
    if trial.rounds is not None:
        changes["max_rounds"] = Settings().max_rounds if trial.rounds else 0
    with problems.caught():
        settings = validate(Settings, dict(scenario.settings) | changes)
    for party, typed in trial.playbooks.items():
        with problems.caught("playbooks", party):
            playbooks[party] = checked_playbook(scenario, scenario.in_points().deal, typed)
    problems.raise_any()
    changed = scenario.model_copy(update={"playbooks": playbooks, "settings": settings})
    changed.in_points()  # each party must have a playbook
    return changed


def _findings(scenario: Scenario) -> dict[str, object]:
    story = play(scenario)
    return {"view": operator_view(story), "columns": _policy_columns(story)}


def _how(story: Story, policy: Policy) -> str:
    """A policy's own way, unless a requirement or a floor made another search decide."""
    assert story.resolution is not None
    search = story.resolution.search_for(policy)
    if search in (None, policy):
        return policy_in_brief(policy)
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
