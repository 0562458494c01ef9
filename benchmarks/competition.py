"""`comity.negotiate` beside NegMAS, on the scenarios of the agents' competition (ANAC)."""

import csv
import time
from operator import mul
from statistics import median

import comity
from benchmarks.peers import negmas_runs
from benchmarks.ratios import Ratio
from comity.files.overrides import with_settings
from comity.importers.genius import read_genius
from comity_engine.points.position import FULL

_REPEATS = 30
_TOLERANCE = 0.02


def _expected(folder):
    """The rows of `expected.csv`, if there is one. A scenario may have several."""
    index = folder / "expected.csv"
    return list(csv.DictReader(index.read_text().splitlines())) if index.exists() else []


def _files(scenario, names):
    """The domain, and the profiles that are named, or else the first two."""
    files = sorted(scenario.glob("*.xml"))
    [domain] = [file for file in files if b"<negotiation_template" in file.read_bytes()]
    profiles = [scenario / name for name in names.split()]
    return domain, profiles or [file for file in files if file != domain][:2]


def _imported(domain, profiles):
    return comity.load(read_genius([domain, *profiles], note=lambda _: None))


def scenarios(folder):
    """Each subfolder is a scenario. Its first row in `expected.csv` says which profiles play."""
    named = {row["scenario"]: row["profiles"] for row in reversed(_expected(folder))}
    for each in sorted(path for path in folder.iterdir() if path.is_dir()):
        files = _files(each, named.get(each.name, ""))
        try:
            ours = _imported(*files)
        except comity.BadInput:
            continue
        yield ours, negmas_runs.from_genius(*files)


def check_expected(folder):
    """Whether `maxmin` proves each row's `best_lowest_satisfaction`, as lines to print."""
    rows, missed = _expected(folder), []
    for row in rows:
        outcome = comity.negotiate(_imported(*_files(folder / row["scenario"], row["profiles"])))
        expected = row["best_lowest_satisfaction"]
        found = min(outcome.satisfaction.values()) if outcome.terms else outcome.status
        if "no_deal" in (expected, found):
            holds = found == expected
        else:
            holds = round(abs(found - float(expected)), 9) <= _TOLERANCE
        if not (holds and outcome.proven):
            proof = "" if outcome.proven else ", not proven"
            place = f"{row['scenario']} ({row['profiles']})"
            missed.append(f"  MISSED: {place}: {found}{proof}; expected {expected}")
    if not rows:
        return "There is no expected.csv to check."
    held = f"{len(rows) - len(missed)} of {len(rows)} rows of expected.csv"
    return "\n".join([f"`maxmin` proves the best lowest satisfaction in {held}", *missed])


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
        total = sum(map(mul, book.weights, scores))
        if total < book.floor:
            return 0
        each.append(100 * total / (FULL * book.total_weight))
    return min(each)


def _point(clause, value):
    """A real issue was imported at evenly spaced values."""
    if isinstance(value, str):
        return clause.point(value, ())
    return min(range(clause.last + 1), key=lambda point: abs(float(clause.value(point)) - value))


def ratios(folder, runs):
    loaded = list(scenarios(folder))
    for policy, agents, beside, target in (
        ("stake", negmas_runs.BOULWARE, "NegMAS, Boulware agents, 100 steps", 150),
        ("maxmin", negmas_runs.MICRO, "NegMAS, MiCRO agents, 5,000 steps", 50),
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
            f"the worst-off party is better off in {sum(lead > _TOLERANCE for lead in leads)} "
            f"of {len(leads)} scenarios, "
            f"and worse off in {sum(lead < -_TOLERANCE for lead in leads)}"
        )
        what = f"comity.negotiate with `{policy}`, median over the competition's scenarios"
        yield Ratio(what, beside, "a second", ours[1:], theirs[1:], target, note=note)
