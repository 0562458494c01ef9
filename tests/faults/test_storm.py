"""The fault run in short: the quick faults, once each. `python -m tests.faults` is the long one."""

import json
import random
from copy import deepcopy

import pytest

from tests.faults import storm
from tests.faults.checker import gather, judge


def each_role(*kinds):
    return list(zip(storm.ROLES, kinds, strict=True))


def require_a_clean_run(nodes, waves, folder):
    with storm.cluster(nodes) as brokers:
        report = storm.storm(brokers, waves, 50 * len(waves), random.Random(0), folder)

    assert (report.verdict.violations, report.mishaps) == ([], [])
    assert len(report.blows) == sum(map(len, waves))


@pytest.mark.timeout(600)
@pytest.mark.broker
def test_faults_of_processes_and_of_the_broker_lose_double_and_change_nothing(tmp_path):
    waves = [
        each_role(storm.KILL, storm.PAUSE, storm.KILL),
        each_role(storm.PAUSE, storm.KILL, storm.PAUSE),
        [(None, storm.BROKER_KILLED)],
        [(None, storm.BLACKOUT)],  # not last, or the run would wait out the agents' grace
        each_role(storm.TERMINATE, storm.LEAVE, storm.JOIN),
        each_role(storm.LEAVE, storm.TERMINATE, storm.TERMINATE),
        [(None, storm.COMPACTED)],
    ]
    require_a_clean_run(1, waves, tmp_path)


@pytest.mark.timeout(600)
@pytest.mark.broker
def test_negotiations_go_on_without_a_lost_leader(tmp_path):
    require_a_clean_run(3, [[(None, storm.LEADER_LOST)]], tmp_path)


def test_the_long_run_has_every_kind_of_fault():
    one_node, three_nodes = storm.plan(random.Random(0), 24)

    assert len({fault for wave in one_node + three_nodes for fault in wave}) == 24
    assert [(None, storm.LEADER_LOST)] in three_nodes


async def test_the_checker_names_each_kind_of_violation(deployment, traffic):
    await traffic.finish([traffic.open("silent") for _ in range(5)])
    await traffic.finish([traffic.open("countered") for _ in range(5)])
    sound = gather(deployment)
    id, deadline = next(
        (id, entry)
        for id, lines in sound.journals.items()
        for entry in map(json.loads, lines)
        if entry["command"] == {"type": "deadline", "round": 1}
    )
    in_time = {(party, 1): 0 for party in sound.agreements[id][0]["agents"]}
    harms = {
        "lost": lambda seen: seen.agreements[id].clear(),
        "doubled": lambda seen: seen.agreements[id].append(seen.agreements[id][0]),
        "different": lambda seen: seen.agreements[id][0].update(rounds=99),
        "broken journal": lambda seen: seen.journals[id].pop(deadline["number"]),
        "false deadline": lambda seen: seen.answered_at[id].update(in_time),
        "wrong closings": lambda seen: seen.closings[id].append(seen.closings[id][0]),
    }

    assert judge(sound, traffic.accepted).violations == []
    for kind, harm in harms.items():
        harm(harmed := deepcopy(sound))
        assert (kind, id) in judge(harmed, traffic.accepted).violations
    signed = next(
        id for id, ends in sound.agreements.items() if "counter" in id and ends[0]["terms"]
    )
    sound.closings[signed][0][1]["certificate"]["document"]["draft"] = 1
    assert judge(sound, traffic.accepted).violations == [("no consent", signed)]


async def test_the_checker_names_each_kind_of_violation_in_a_tender(deployment, traffic):
    await traffic.finish([traffic.open("tender") for _ in range(20)])
    sound = gather(deployment)
    id, winner = next((id, e["winner"]) for id, [e] in sound.agreements.items() if e["terms"])
    loser = next(a for a, closing in sound.closings[id] if closing["reason"] == "not_awarded")
    harms = {
        "different": lambda seen: seen.agreements[id][0].update(winner=loser),
        "second award": lambda seen: dict(seen.closings[id])[loser].update(terms={"price": "1"}),
        "wrong closings": lambda seen: seen.closings[id].pop(),
        "rival told of": lambda seen: dict(seen.closings[id])[loser].update(winner=winner),
    }

    assert judge(sound, traffic.accepted).violations == []
    for kind, harm in harms.items():
        harm(harmed := deepcopy(sound))
        assert (kind, id) in judge(harmed, traffic.accepted).violations
