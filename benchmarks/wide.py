"""Each feature through its interface, on a small input, the usual one, and ten times each measure.

uv run python -m benchmarks.wide [--only python|command|kafka] [--seed N]
"""

import argparse
import asyncio
import json
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median

import yaml

import comity
from benchmarks.deployments import broker, namespace
from comity.audit.log_writer import LogWriter
from comity.consent.keys import new_key
from comity.embedded import play
from comity.files.overrides import with_settings
from comity.importers.dealroom import read_dealroom
from comity.importers.genius import read_genius
from comity.report import Report
from comity.report.contract import contract_docx, contract_page
from comity.report.terminal import explanation
from comity_engine import Reader
from comity_engine.rules.concession import asks_on
from comity_engine.rules.offers import Offers
from tests.rig.concessions import concessions
from tests.rig.deals import dealroom_template, genius_files, reference_scenario

SHAPES = {
    "small": {"clauses": 1},
    "usual": {},
    "20 parties": {"parties": 20},
    "100 clauses": {"clauses": 100},
    "45 options": {"options": (30, 60)},
}
COUNTS = 100, 1000, 10_000
_DEALS = 5


def milliseconds(work, least_seconds=0.03):
    """CPU time of one call, after one to warm up."""
    work()
    calls, started = 0, time.process_time()
    while (spent := time.process_time() - started) < least_seconds:
        work()
        calls += 1
    return 1000 * spent / calls


def row(name, figures):
    print(
        f"{name:34}" + "".join(f"{f:13}" if isinstance(f, str) else f"{f:13,.2f}" for f in figures)
    )


def heading(name, columns):
    print()
    row(name, [f"{column:>13}" for column in columns])


def python_features(data, folder):
    """Each as a function of nothing."""
    scenario = comity.load(data)
    story = play(scenario)
    (folder / "deal.json").write_text(json.dumps(data))
    (folder / "deal.yaml").write_text(yaml.dump(data, Dumper=yaml.CSafeDumper))
    (folder / "clauses.json").write_text(json.dumps(dealroom_template(data)))
    genius = genius_files(data, folder)

    def write_log():
        with LogWriter(folder / "log.jsonl", overwrite=True) as log:
            log.write(story)

    def report():
        with Report(folder / "report.html") as page:
            page.add(story)

    policies = {
        f"negotiate, {name}": partial(
            comity.negotiate, comity.load(with_settings(scenario, [f"policy={name}"]))
        )
        for name in ("stake", "pareto", "maxmin")
    }
    strategies = dict.fromkeys(data["parties"], comity.concede)
    signed = comity.load(with_settings(scenario, ["signatures=true"]))
    certificate, first = play(signed).certificate(), data["parties"][0]
    (folder / "certificate.json").write_text(certificate.model_dump_json())
    counter = comity.Counter(data["playbooks"][first] | {"walk_away": 1})

    def approvals(approve):
        return partial(
            comity.negotiate, scenario, approvals=dict.fromkeys(data["parties"], approve)
        )

    return {
        "load a mapping": partial(comity.load, data),
        "load JSON": partial(comity.load, folder / "deal.json"),
        "load YAML": partial(comity.load, folder / "deal.yaml"),
        **policies,
        "negotiate with strategies": partial(comity.negotiate, scenario, strategies),
        "negotiate, all accept": approvals(lambda _: True),
        "negotiate, one counter": approvals(lambda d: (d.number, d.party) != (1, first) or counter),
        "negotiate, all sign": partial(comity.negotiate, signed),
        "verify": partial(comity.verify, folder / "certificate.json"),
        "contract, page": partial(contract_page, certificate),
        "contract, DOCX": partial(contract_docx, certificate),
        "explain": lambda: list(explanation(Reader().sight(story))),
        "write a log": write_log,
        "replay": partial(comity.replay, folder / "log.jsonl"),
        "report": report,
        "import genius": partial(read_genius, genius, note=lambda _: None),
        "import dealroom": partial(read_dealroom, folder / "clauses.json", note=lambda _: None),
    }


def through_python(seed, folder):
    figures, asks = {}, []
    for shape in SHAPES.values():
        times = {}
        deals = [reference_scenario(seed + n, **shape) for n in range(_DEALS)]
        for data in deals:
            for name, work in python_features(data, folder).items():
                times.setdefault(name, []).append(milliseconds(work))
        for name, each in times.items():
            figures.setdefault(name, []).append(median(each))
        asks.append(f"{median(len(concessions(play(comity.load(d)))) for d in deals):13,}")
    heading("Python, CPU ms", SHAPES)
    for name, each in figures.items():
        row(name, each)
    row("(concessions asked for)", asks)

    heading("CPU µs, by parties", ["2", "10", "100"])
    row("peer info and asks on a clause", [1000 * _peer_info_ms(seed, n) for n in (2, 10, 100)])
    heading("CPU ms, by points", ["10", "10^15"])
    row("negotiate a number", [_number_ms(points) for points in (10, 10**15)])


def _peer_info_ms(seed, parties):
    books = comity.load(reference_scenario(seed, parties=parties)).in_points().playbooks
    clauses = [Offers(positions) for positions in zip(*[b.positions for b in books], strict=True)]
    return milliseconds(lambda: [asks_on(0, offers) for offers in clauses]) / len(clauses)


def _number_ms(points):
    last = points - 1
    books = {"a": {"positions": {"n": last // 9}}, "b": {"positions": {"n": last}}}
    clauses = [{"id": "n", "min": 0, "max": last}]
    data = {"parties": list(books), "clauses": clauses, "playbooks": books}
    return milliseconds(partial(comity.negotiate, data))


def wall_ms(*arguments, environment=None, repeats=3):
    """The best of a few runs of the whole command, start-up included."""
    command, times = [Path(sys.executable).with_name("comity"), *map(str, arguments)], []
    for _ in range(repeats):
        started = time.perf_counter()
        done = subprocess.run(command, env=environment, capture_output=True)
        times.append(1000 * (time.perf_counter() - started))
        assert done.returncode in (0, 3), done.stderr.decode()
    return min(times)


def batch_file(folder, seed, count):
    path = folder / f"batch-{count}.jsonl"
    path.write_text("".join(json.dumps(reference_scenario(seed + n)) + "\n" for n in range(count)))
    return path


def through_the_command(seed, folder):
    figures = {}
    deal, log, page = folder / "deal.yaml", folder / "log.jsonl", folder / "report.html"
    for shape in SHAPES.values():
        python_features(reference_scenario(seed, **shape), folder)["write a log"]()
        for name, arguments in {
            "check": ["check", deal],
            "run": ["run", deal],
            "run --json": ["run", deal, "--json"],
            "run --compare": ["run", deal, "--compare"],
            "run --report": ["run", deal, "--report", page],
            "replay": ["replay", log],
            "contract": ["contract", folder / "certificate.json", "--out", folder / "deal.docx"],
            "import genius": ["import", "genius", folder / "genius"],
            "import dealroom": ["import", "dealroom", folder / "clauses.json"],
        }.items():
            figures.setdefault(name, []).append(wall_ms(*arguments))
    heading("The command, wall ms", SHAPES)
    for name, each in figures.items():
        row(name, each)

    heading("Wall ms, by scenarios", COUNTS)
    row(
        "run BATCH --json",
        [wall_ms("run", batch_file(folder, seed, n), "--json", repeats=1) for n in COUNTS],
    )
    heading("Start-up", ["wall ms"])
    for arguments in ["--version"], ["--help"]:
        row(" ".join(arguments), [wall_ms(*arguments)])


async def _accept(draft):
    return True


async def _at_once_ms(deployment, scenarios, prefix="", **options):
    """Every negotiation is open before either agent starts."""

    def agent(party):
        async def playbook_for(invitation):
            return scenarios[int(invitation.negotiation.removeprefix(prefix))].playbooks[party]

        return comity.Agent(name=party, playbook=playbook_for, **options, **deployment.connection)

    async with comity.Client(**deployment.connection) as client:
        opening = (
            client.open(s.deal, id=f"{prefix}{n}", timeout=120) for n, s in enumerate(scenarios)
        )
        opened, started = await asyncio.gather(*opening), time.perf_counter()
        async with agent("buyer"), agent("vendor"):
            await asyncio.gather(*[negotiation.result() for negotiation in opened])
            return 1000 * (time.perf_counter() - started)


def through_kafka(seed, folder):
    figures, deal = {}, folder / "deal.json"
    with broker() as (kafka, _):
        with namespace(kafka) as deployment:
            deployment.start_services()
            timed = partial(wall_ms, environment=deployment.environment())
            timed("run", batch_file(folder, seed, 1000), "--json", "--kafka", kafka, repeats=1)
            heading("Through Kafka, wall ms", SHAPES)
            runs = []
            for shape in SHAPES.values():
                deal.write_text(json.dumps(reference_scenario(seed, **shape)))
                runs.append(timed("run", deal, "--json", "--kafka", kafka))
            row("run --kafka", runs)
            starts = {"topics": timed("topics"), "open": timed("open", deal)}
        for count in COUNTS:
            with namespace(kafka) as deployment:
                started = time.perf_counter()
                deployment.start_services()
                starts["coordinator and resolver, until ready"] = 1000 * (
                    time.perf_counter() - started
                )
                scenarios = [comity.load(reference_scenario(seed + n)) for n in range(count)]
                timed = partial(wall_ms, environment=deployment.environment(), repeats=1)
                at_once = partial(_at_once_ms, deployment, scenarios)
                for name, figure in {
                    "two agents, all open at once": asyncio.run(at_once(strategy=comity.concede)),
                    "export": timed("export"),
                    "export ID": timed("export", "7"),
                    "watch --no-follow": timed("watch", "--json", "--no-follow"),
                    # Last, so that the commands above read only `count` negotiations.
                    "two agents, delegated rounds": asyncio.run(at_once("delegated-")),
                    "two agents, both accept": asyncio.run(at_once("accepted-", approve=_accept)),
                    "two agents, both sign": asyncio.run(at_once("signed-", key=new_key())),
                }.items():
                    figures.setdefault(name, []).append(figure)
    heading("Wall ms, by negotiations", COUNTS)
    for name, each in figures.items():
        row(name, each)
    heading("Start-up on Kafka", ["wall ms"])
    for name, figure in starts.items():
        row(name, [figure])


PARTS = {"python": through_python, "command": through_the_command, "kafka": through_kafka}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", choices=PARTS, action="append")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for part in options.only or PARTS:
            PARTS[part](options.seed, Path(scratch))
