"""The shared vectors, through real services on a real Kafka."""

import asyncio
import json
from contextlib import AsyncExitStack
from datetime import date, timedelta

import psutil

import comity
from tests.embedded.histories import asks_in
from tests.embedded.order import ORDER
from tests.rig.processes import wait_until
from tests.vectors import SEARCH_VECTORS, VECTORS, stated_part


def has_the_solver(process):
    return any("ortools" in each.path for each in process.memory_maps())


def test_every_vector_holds_and_its_exported_journal_verifies_against_its_agreement(deployment):
    vectors, (_, resolver) = VECTORS + SEARCH_VECTORS, deployment.start_services()
    watcher, folder = deployment.start("watch", "--json"), deployment.folder
    wait_until(lambda: "Watching" in watcher.log, "the watcher")
    batch = folder / "batch.jsonl"
    batch.write_text("".join(json.dumps(vector["scenario"]) + "\n" for vector in vectors))

    ran = deployment.run("run", batch, "--json", "--kafka", deployment.kafka, timeout=240)
    assert ran.returncode == 0, ran.stderr
    wait_until(lambda: watcher.output.count("\n") == len(vectors), "every agreement")
    log, replayed = folder / "log.jsonl", []
    log.write_text(deployment.run("export").stdout)
    result = comity.replay(log, agreements=watcher.output_path, each=replayed.append)

    assert (result.verdicts, result.unproven) == ({"verified": len(vectors)}, 0)
    outcomes = {each.negotiation: each.outcome for each in replayed}
    for vector, line in zip(vectors, map(json.loads, ran.stdout.splitlines()), strict=True):
        outcome = outcomes[line["negotiation"]]
        assert outcome.model_dump(mode="json") == line
        assert stated_part(outcome, vector["expected"]) == vector["expected"]
        if "any_of" in vector:
            assert outcome.terms in vector["any_of"]
        if "asks" in vector:
            assert asks_in(outcome.history) == sorted(vector["asks"], key=str)
    so_far = deployment.run("watch", "--json", "--no-follow").stdout
    assert watcher.stop() == 0
    assert sorted(so_far.splitlines()) == sorted(watcher.output.splitlines())
    if psutil.LINUX:
        main = psutil.Process(resolver.popen.pid)
        assert not has_the_solver(main)
        assert any(map(has_the_solver, main.children()))


async def test_strategies_on_kafka_get_the_queries_that_they_get_in_process_dates_too(table):
    here, there = [], []

    def noting(queries):
        def a_day_more(query):
            queries.append(query)
            return comity.concede(query) | {
                ask.clause: (ask.offer.low, ask.suggested.high + timedelta(1))
                for ask in query.asks
                if ask.kind == "date"
            }

        return a_day_more

    expected = await asyncio.to_thread(
        comity.negotiate, ORDER, {"buyer": noting(here), "vendor": comity.concede}
    )
    async with AsyncExitStack() as stack:
        for party, strategy in ("buyer", noting(there)), ("vendor", comity.concede):
            playbook = ORDER["playbooks"][party]
            agent = table.agent(party, ORDER, playbook=playbook, strategy=strategy)
            await stack.enter_async_context(agent)
        agreement = await table.negotiate(ORDER)

    assert (agreement.terms, agreement.rounds) == (expected.terms, expected.rounds)
    assert [query.asks for query in there] == [query.asks for query in here]
    assert any(isinstance(ask.offer.low, date) for query in there for ask in query.asks)
    assert all(query.agents == table.names for query in there)
    assert all(agreement.at < query.deadline <= agreement.at + 60_000 for query in there)
