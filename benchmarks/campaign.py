"""A campaign from its sheet to its results, with the commands that users run.

    uv run python -m benchmarks.campaign [--rows N]

For a CSV and an XLSX it prints each command's time and peak memory. Every row has limits of its
own, and nine in ten have closed before the results are taken. A third campaign is killed halfway.
"""

import argparse
import csv
import json
import random
import resource
import time
from collections import Counter
from contextlib import suppress
from itertools import chain
from pathlib import Path

import psutil
from confluent_kafka import Producer
from xlsxwriter import Workbook

from benchmarks.deployments import broker, namespace
from tests.rig.callers import issue
from tests.rig.outsider import read_values
from tests.rig.processes import wait_until

EXAMPLE = Path(__file__).parents[1] / "examples" / "campaign"
HEADINGS = "name", "price.now", "price.max", "buyer.price.max", "buyer.walk_away", "spend", "notes"
SUPPLIER = {"payment": 30, "start": "2027-06-01", "delivery": "monthly"}


def write_sheet(path, count):
    def row(number):
        now, most, limit = (rng.randrange(low, low + 500) / 100 for low in (4800, 5500, 4700))
        return f"sales@s{number}.example", now, most, limit, 20, 1000 * number, f"Note {number}"

    rng = random.Random(0)
    rows = chain([HEADINGS], map(row, range(count)))
    if path.suffix == ".csv":
        with path.open("w", newline="") as file:
            csv.writer(file).writerows(rows)
    else:
        with Workbook(path) as book:
            sheet = book.add_worksheet()
            for number, each in enumerate(rows):
                sheet.write_row(number, 0, each)
    return path


def opening(sheet, id):
    own = "--party", "buyer", "--playbook", EXAMPLE / "buyer.yaml"
    return "campaign", "open", EXAMPLE / "deal.yaml", "--sheet", sheet, *own, "--id", id


def measure(deployment, label, *arguments):
    def cpu_seconds():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    started, cpu_before, peak = time.perf_counter(), cpu_seconds(), 0
    process = deployment.start(*arguments)
    watched = psutil.Process(process.popen.pid)
    while process.popen.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, watched.memory_info().rss)
        time.sleep(0.02)
    assert process.popen.returncode == 0, process.log
    seconds, cpu = time.perf_counter() - started, cpu_seconds() - cpu_before
    print(f"{label:24} {seconds:6.1f} s, {cpu:6.1f} s of CPU, peak {peak / 2**20:4.0f} MiB")
    return process


def close_most(deployment, producer, resolver):
    """The suppliers join straight through Kafka, as a gateway would for them."""
    tickets = read_values(deployment.kafka, deployment.topic("inbox._guests"), timeout=600)
    invited = [each for each in tickets if each["party"] == "supplier"]
    joining = [each for number, each in enumerate(invited) if number % 10]
    for number, ticket in enumerate(joining):
        positions = SUPPLIER | {"price": {"prefer": 55, "min": 44 + number % 6}}
        join = {name: ticket[name] for name in ("negotiation", "agent", "party", "ticket")}
        join |= {"type": "join", "strategy": "built_in", "playbook": {"positions": positions}}
        place = ticket["negotiation"], ticket["partition"]
        producer.produce(deployment.topic("proposals"), json.dumps(join), *place)
        if number % 5000 == 0:
            producer.flush()
    producer.flush()

    def closed():
        time.sleep(0.5)
        lines = resolver.get("/metrics").splitlines()
        return sum(float(x.split()[-1]) for x in lines if x.startswith("comity_outcomes_total"))

    wait_until(lambda: closed() >= len(joining), "the rows to close", timeout=60 + len(joining))


def from_sheet_to_results(kafka, rows, format):
    with namespace(kafka) as deployment:
        _, resolver = deployment.start_services()
        issue(deployment, None)  # as a gateway's start does, this makes the topic of tokens
        producer = Producer({"bootstrap.servers": kafka})

        def topics():
            names = producer.list_topics(timeout=30).topics
            return sum(name.startswith(deployment.topic("")) for name in names)

        sheet, before = write_sheet(deployment.folder / f"sheet.{format}", rows), topics()
        measure(deployment, f"open, {format}", *opening(sheet, "q1"))
        close_most(deployment, producer, resolver)
        out = deployment.folder / f"results.{format}"
        done = measure(deployment, f"results, {format}", "campaign", "results", "q1", "--out", out)
        print(f"  {next(line for line in done.log.splitlines() if ' agreed, ' in line)}")
        print(f"  topics: {before} before, {topics()} after")


def killed_halfway(kafka, rows):
    with namespace(kafka) as deployment:
        deployment.start_services()
        command = opening(write_sheet(deployment.folder / "sheet.csv", rows), "q1")
        first = deployment.start(*command)
        wait_until(lambda: first.output.count("\n") > rows // 2, "half the links", 60 + rows)
        first.kill()
        again = measure(deployment, "open again after a kill", *command)
        receipts = read_values(kafka, deployment.topic("receipts"), timeout=600)
        opened = Counter(each["negotiation"] for each in receipts if each["state"] == "new")
        links, same = first.output.count("\n") - 1, again.output.startswith(first.output)
        print(f"  killed after {links:,} links, which are {'the same' if same else 'DIFFERENT'}")
        print(f"  {len(opened):,} negotiations, opened {opened.total():,} times in all")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=10_000)
    count = parser.parse_args().rows
    with broker() as (address, _):
        print(f"{count:,} rows")
        from_sheet_to_results(address, count, "csv")
        from_sheet_to_results(address, count, "xlsx")
        killed_halfway(address, count)
