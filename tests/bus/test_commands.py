import json
import os
import signal
import socket
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import psutil
import pytest

import comity
from comity.local.broker import free_port
from tests.rig.outsider import read_topic, read_values
from tests.rig.parties import DEAL, PLAYBOOKS, with_settings
from tests.rig.processes import deployed, wait_until

EXAMPLES = Path(__file__).parents[2] / "examples"
CONSORTIUM = EXAMPLES / "consortium"


def verified_outcomes(log):
    replayed = []
    assert comity.replay(log, each=replayed.append).ok
    return {each.negotiation: each.story.outcome for each in replayed}


@pytest.mark.parametrize(
    "arguments",
    [
        ["topics"],
        ["coordinator"],
        ["gateway", "--port", 0],
        ["token", "buyer"],
        ["watch"],
        ["export"],
        ["open", CONSORTIUM / "deal.yaml"],
        ["run", EXAMPLES / "consortium.yaml"],
    ],
    ids=lambda arguments: arguments[0],
)
def test_an_unreachable_broker_is_reported_with_its_address(arguments, tmp_path):
    with socket.socket() as reserved, deployed("", "comity", tmp_path) as nowhere:
        reserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
        result = nowhere.run(*arguments, "--kafka", address)

    assert result.returncode == 1
    assert f"cannot reach Kafka at {address}" in result.stderr
    assert "Traceback" not in result.stderr


@pytest.mark.broker
def test_up_restarts_a_service_and_when_killed_leaves_its_agreements_and_no_process(
    tmp_path, monkeypatch
):
    port, scenario = free_port(), EXAMPLES / "saas-renewal.yaml"
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    kafka = f"127.0.0.1:{port}"
    with deployed("", "comity", tmp_path, partitions=1) as nothing_yet:

        def started():
            return [each for each in up.events("started") if "pid" in each]

        def start():
            process = nothing_yet.start("up", "--port", port, "--gateway-port", 0)
            wait_until(lambda: len(process.events("started")) >= 3, "the services", 240)
            return process

        up = start()
        os.kill(started()[0]["pid"], signal.SIGKILL)
        result = nothing_yet.run("run", scenario, "--json", "--kafka", kafka)
        wait_until(lambda: f"are kept in {tmp_path}" in up.output, "the greeting")
        assert len(started()) == 4
        children = psutil.Process(up.popen.pid).children(recursive=True)
        up.kill()
        wait_until(lambda: all(map(has_ended, children)), "its children to end")

        up = start()
        [kept] = read_values(kafka, "comity.agreements")
        grants = {each.key(): each.value() for each in read_topic(kafka, "comity.gateway-tokens")}
        del grants[b"filler"]  # written to read the broker's clock
        children = psutil.Process(up.popen.pid).children()
        assert up.stop() == 0

    assert json.loads(result.stdout)["terms"] == kept["terms"] == comity.negotiate(scenario).terms
    assert [grant is None for grant in grants.values()] == [True, False]
    assert all(map(has_ended, children))


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


async def test_timeouts_withdrawals_and_custom_strategies_export_by_id_and_time(table, tmp_path):
    deal = with_settings(round_timeout=1, join_timeout=5)

    async def strategy(query):
        if query.metadata["vendor"] == "leaves":
            raise comity.Withdraw
        return {"price": (0, 1) if query.metadata["vendor"] == "misses" else (80, 120)}

    async with table.agent("buyer", deal), table.agent("vendor", deal, strategy=strategy):
        made = [await table.negotiate(deal, metadata={"vendor": k}) for k in ("leaves", "misses")]
        since = datetime.now(UTC).isoformat()
        made.append(await table.negotiate(deal, metadata={"vendor": "gives all"}))
    until = datetime.now(UTC).isoformat()
    made.append(await table.negotiate(with_settings(join_timeout=0.1)))

    def exported(*arguments):
        log = tmp_path / "log.jsonl"
        log.write_text(table.services.run("export", *arguments).stdout)
        return verified_outcomes(log)

    outcomes = exported(*[each.negotiation for each in made])
    assert {id: (each.reason, each.terms) for id, each in outcomes.items()} == {
        each.negotiation: (each.reason, each.terms) for each in made
    }
    assert [each.reason for each in made] == ["withdrawn", None, None, "timeout"]
    assert list(exported("--since", since, "--until", until)) == [made[2].negotiation]
    missing = table.services.run("export", "no such order")
    assert (missing.returncode, missing.stdout) == (2, "")
    assert "'no such order'" in missing.stderr


def test_an_agent_process_takes_a_strategy_and_open_says_why_there_is_no_deal(services, tmp_path):
    deal, playbook = tmp_path / "deal.json", tmp_path / "buyer.json"
    deal.write_text(json.dumps(DEAL))
    playbook.write_text(json.dumps(PLAYBOOKS["buyer"]))
    common = deal, "--playbook", playbook, "--with", "*", "--deals", "any"
    agents = [
        services.start("agent", *common, "--party", "buyer", "--name", "cli-buyer"),
        services.start(
            "agent",
            *common,
            "--party",
            "vendor",
            "--name",
            "cli-vendor",
            "--strategy",
            "comity:concede",
        ),
    ]
    named = "--agent", "buyer=cli-buyer", "--agent", "Vendor=cli-vendor"

    agreed = services.run("open", deal, *named, "--id", "cli-1", "--wait")
    deal.write_text(json.dumps(with_settings(max_rounds=3)))
    declined = services.run("open", deal, *named, "--wait")
    conflict = services.run("open", deal, *named, "--id", "cli-1")

    assert (agreed.returncode, agreed.stdout) == (0, "cli-1: agreed after 0 rounds\n  price  84\n")
    assert declined.returncode == 3
    assert ' declined. The reason given was "another deal".\n' in declined.stdout
    assert (conflict.returncode, "is taken" in conflict.stderr) == (2, True)
    assert agents[0].events("joined")[0]["negotiation"] == "cli-1"
    assert [agent.stop() for agent in agents] == [0, 0]


def test_a_scenario_too_large_for_the_bus_does_not_stop_its_batch(services, tmp_path):
    scenario, batch = DEAL | {"playbooks": PLAYBOOKS}, tmp_path / "batch.jsonl"
    lines = scenario | {"description": "x" * 5_000_000}, scenario
    batch.write_text("\n".join(map(json.dumps, lines)))

    result = services.run("run", batch, "--json", "--kafka", services.kafka)

    assert (result.returncode, "too large for the bus" in result.stderr) == (2, True)
    assert json.loads(result.stdout.splitlines()[1])["terms"] == {"price": "94"}
