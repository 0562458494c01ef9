"""`comity.negotiate` beside NegMAS, on the scenarios of the agents' competition (ANAC)."""

import csv
import time
from operator import ge, mul
from statistics import median

import comity
from benchmarks.peers import negmas_runs
from benchmarks.ratios import Ratio
from comity.files.overrides import with_settings
from comity.importers.genius import read_genius

_REPEATS = 30


def scenarios(folder):
    """Each subfolder is a scenario. `expected.csv`, if there is one, says which profiles play."""
    index, named = folder / "expected.csv", {}
    if index.exists():
        with index.open() as rows:
            for row in csv.DictReader(rows):
                named.setdefault(row["scenario"], row["profiles"].split())
    for each in sorted(path for path in folder.iterdir() if path.is_dir()):
        files = sorted(each.glob("*.xml"))
        [domain] = [file for file in files if b"<negotiation_template" in file.read_bytes()]
        profiles = [each / name for name in named.get(each.name, ())]
        profiles = profiles or [file for file in files if file != domain][:2]
        try:
            ours = comity.load(read_genius([domain, *profiles], note=lambda _: None))
        except comity.BadInput:
            continue
        yield ours, negmas_runs.from_genius(domain, profiles)


def _seconds(scenario):
    started = time.perf_counter()
    for _ in range(_REPEATS):
        comity.negotiate(scenario)
    return (time.perf_counter() - started) / _REPEATS


def _lowest_satisfaction(scenario, space, agreement):
    """Of NegMAS's agreement, by the imported scores; 0 if it is none, or breaks a floor."""
    if agreement is None:
        return 0
    points, each = scenario.in_points(), []
    chosen = {
        issue.name.strip(): value for issue, value in zip(space.issues, agreement, strict=True)
    }
    terms = [_point(clause, chosen[clause.id.strip()]) for clause in points.deal.clauses]
    for book in points.playbooks:
        scores = [
            position.scores[term] for position, term in zip(book.positions, terms, strict=True)
        ]
        each.append(sum(map(mul, book.weights, scores)) / book.total_weight / 100)
    floors = [book.walk_away or 0 for book in points.playbooks]
    return min(each) if all(map(ge, each, floors)) else 0


def _point(clause, value):
    """A real issue was imported at evenly spaced values."""
    if isinstance(value, str):
        return clause.point(value, ())
    return min(range(clause.last + 1), key=lambda point: abs(float(clause.value(point)) - value))


def ratios(folder, runs):
    loaded = list(scenarios(folder))
    for policy, agents, beside, target in (
        ("stake", negmas_runs.BOULWARE, "NegMAS, Boulware agents, 100 steps", 100),
        ("maxmin", negmas_runs.MICRO, "NegMAS, MiCRO agents, 5,000 steps", 30),
    ):
        pairs = [
            (comity.load(with_settings(ours, [f"policy={policy}"])), theirs)
            for ours, theirs in loaded
        ]
        ours, theirs, leads = [], [], []
        for _ in range(runs + 1):  # the first warms both up
            sessions = [negmas_runs.negotiate(*each, agents) for _, each in pairs]
            theirs.append(1 / median(seconds for seconds, _ in sessions))
            ours.append(1 / median(_seconds(scenario) for scenario, _ in pairs))
        for (scenario, peer), (_, agreement) in zip(pairs, sessions, strict=True):
            lowest = min(comity.negotiate(scenario).satisfaction.values(), default=0)
            leads.append(lowest - _lowest_satisfaction(scenario, peer[0], agreement))
        note = (
            f"the worst-off party is better off in {sum(lead > 0.02 for lead in leads)} of "
            f"{len(leads)} scenarios, and worse off in {sum(lead < -0.02 for lead in leads)}"
        )
        what = f"comity.negotiate with `{policy}`, median over the competition's scenarios"
        yield Ratio(what, beside, "a second", ours[1:], theirs[1:], target, note=note)
