"""Tenders through real services on a real Kafka."""

import asyncio
import json
import secrets

import comity
from tests.consent.certificates import key_files
from tests.coordinator.test_tenders import DEAL, SELLERS, buyer, seller
from tests.vectors import TENDER_VECTORS


def test_every_vector_ends_as_it_does_in_process_and_its_log_verifies(services, tmp_path):
    equal = {"seller": {name: seller(50) for name in "edcba"}}
    scenarios = [vector["scenario"] for vector in TENDER_VECTORS]
    scenarios.append(DEAL | {"playbooks": {"buyer": buyer()}, "candidates": equal})
    batch, log = tmp_path / "batch.jsonl", tmp_path / "log.jsonl"
    batch.write_text("".join(json.dumps(each) + "\n" for each in scenarios))

    ran = services.run("run", batch, "--json", "--log", log, "--kafka", services.kafka, timeout=180)

    assert ran.returncode == 0, ran.stderr
    outcomes = [json.loads(line) | {"negotiation": "local"} for line in ran.stdout.splitlines()]
    assert outcomes == [comity.negotiate(each).model_dump(mode="json") for each in scenarios]
    for vector, outcome in zip(TENDER_VECTORS, outcomes, strict=False):
        assert outcome | vector["expected"] == outcome
    assert outcomes[-1]["winner"] == "a"
    assert comity.replay(log).verdicts == {"verified": len(scenarios)}


async def test_agents_with_mandates_and_keys_play_a_tender_whose_first_winner_rejects(
    services, tmp_path
):
    (deal := tmp_path / "deal.json").write_text(json.dumps(DEAL))
    _, public = key_files(tmp_path)
    names = {name: f"{name}-{secrets.token_hex(4)}" for name in ("buyer", *SELLERS)}
    candidates, closings, id = [names[name] for name in SELLERS], {}, secrets.token_hex(4)

    def agent(name, party, playbook, counterparts, **options):
        options |= services.connection | {"on_close": lambda each: closings.update({name: each})}
        options |= {"party": party, "playbook": playbook, "counterparts": counterparts}
        return comity.Agent(DEAL, name=names[name], **options)

    agents = {"buyer": agent("buyer", "buyer", buyer(), candidates, key=tmp_path / "buyer.key")}
    for name, options in ("acme", {"approve": lambda _: False}), ("bolt", {}), ("cora", {}):
        agents[name] = agent(name, "seller", SELLERS[name], names["buyer"], **options)
    players = "--agent", f"buyer={names['buyer']}", "--agent", f"seller={', '.join(candidates)}"
    opening = asyncio.to_thread(services.run, "open", deal, "--id", id, "--wait", *players)
    async with asyncio.timeout(120):
        opened, *_ = await asyncio.gather(opening, *[each.run() for each in agents.values()])

    assert opened.stdout.startswith(f"{id}: agreed with {names['bolt']}\n"), opened.stderr
    used, spent = "1 deal made", f"no attempts left with {names['buyer']}"
    assert [each.mandate_used for each in agents.values()] == [used, spent, used, spent]
    assert (closings["buyer"].bids, closings["buyer"].terms["price"]) == (2, "70")
    assert closings["acme"].reason == closings["cora"].reason == "not_awarded"
    printed = await asyncio.to_thread(services.run, "certificate", id)
    found = comity.verify(json.loads(printed.stdout), {"buyer": public["buyer"]})
    assert (found.ok, found.certificate) == (True, closings["bolt"].certificate)
    assert not any(names[loser] in printed.stdout for loser in ("acme", "cora"))
