import asyncio
import json
from pathlib import Path

import comity
from examples.consortium.strategies import eager
from tests.rig.deals import reference_scenario
from tests.rig.outsider import read_values
from tests.rig.processes import wait_until

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_five_agent_processes_and_two_coordinators_make_exactly_one_agreement(deployment):
    folder = EXAMPLES / "consortium"
    expected = comity.negotiate(EXAMPLES / "consortium.yaml", {"startup": eager})
    processes = [deployment.start(name) for name in ("coordinator", "coordinator", "resolver")]
    for party in expected.satisfaction:
        playbook = folder / f"{party}.yaml"
        options = ["--party", party, "--playbook", playbook]
        if party == "startup":
            options += ["--strategy", "examples.consortium.strategies:eager"]
        processes.append(deployment.start("agent", folder / "deal.yaml", *options))
    for process in processes:
        process.wait_ready()

    first = deployment.run("open", folder / "deal.yaml", "--id", "one", "--wait", "--json")
    again = deployment.run("open", folder / "deal.yaml", "--id", "one", "--wait", "--json")

    assert first.returncode == 0, first.stderr
    assert json.loads(first.stdout)["terms"] == expected.terms
    assert again.stdout == first.stdout
    [agreement] = read_values(deployment.kafka, deployment.topic("agreements"))
    assert (agreement["terms"], agreement["rounds"]) == (expected.terms, expected.rounds)
    commands = read_values(deployment.kafka, deployment.topic("proposals"))
    assert {each["party"] for each in commands if each["type"] == "propose"} == {"startup"}
    assert [process.stop() for process in processes] == [0] * 8


async def test_killing_both_services_among_200_negotiations_loses_and_doubles_none(deployment):
    scenarios = {f"n{seed}": comity.load(reference_scenario(seed)) for seed in range(200)}
    coordinator, resolver = deployment.start_services()
    closings = []

    def agent(party):
        async def playbook(invitation):
            return scenarios[invitation.negotiation].playbooks[party]

        async def strategy(query):
            await asyncio.sleep(0.05)
            return comity.concede(query)

        async def on_close(closing):
            closings.append(closing)

        return comity.Agent(
            name=party,
            playbook=playbook,
            strategy=strategy,
            on_close=on_close,
            **deployment.connection,
        )

    async def until(condition):
        await asyncio.to_thread(wait_until, condition, "progress")

    async with agent("buyer"), agent("vendor"), comity.Client(**deployment.connection) as client:
        opened = await asyncio.gather(*[client.open(s.deal, id=id) for id, s in scenarios.items()])
        await until(lambda: closings)
        for process in resolver, coordinator:
            process.kill()
            deployment.start(process.arguments[0])
        assert len(closings) < 400
        await asyncio.gather(*[negotiation.result(120) for negotiation in opened])
        await until(lambda: len({(each.negotiation, each.party) for each in closings}) == 400)

    agreements = read_values(deployment.kafka, deployment.topic("agreements"))
    assert sorted(each["negotiation"] for each in agreements) == sorted(scenarios)
    outcomes = {id: comity.negotiate(scenario) for id, scenario in scenarios.items()}
    for agreement in agreements:
        outcome = outcomes[agreement["negotiation"]]
        assert (agreement["terms"], agreement["rounds"]) == (outcome.terms, outcome.rounds)
    for closing in closings:
        assert closing.satisfaction == outcomes[closing.negotiation].satisfaction[closing.party]
