import json

from comity.report.terminal import public_result
from comity_contracts.outcome import Result
from tests.report.stories import needing_the_solver
from tests.rig.processes import deployed


def test_a_no_deal_is_told_in_a_sentence_with_no_code_word():
    result = Result(negotiation="order-17", status="no_deal", reason="walk_away", rounds=2)

    assert public_result(result) == (
        "order-17: no deal. No combination of terms gives every party the least that it signs for."
    )


def test_open_and_watch_both_say_that_a_result_is_not_proven(
    kafka, namespace, tmp_path, monkeypatch
):
    # Every process that is started below gives its solver no work to spend.
    no_work = "from comity_engine.search import solver; solver.SOLVER_WORK = 0"
    (tmp_path / "sitecustomize.py").write_text(no_work)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    scenario, deal = needing_the_solver(), tmp_path / "deal.json"
    playbooks = scenario.pop("playbooks")
    deal.write_text(json.dumps(scenario))
    with deployed(kafka, namespace, tmp_path) as deployment:
        deployment.start_services()
        agents = []
        for party, playbook in playbooks.items():
            (file := tmp_path / f"{party}.json").write_text(json.dumps(playbook))
            agents.append(deployment.start("agent", deal, "--party", party, "--playbook", file))
        for agent in agents:
            agent.wait_ready()
        opened = deployment.run("open", deal, "--wait")
        watched = deployment.run("watch", "--no-follow")

    assert "Not proven" in opened.stdout, opened.stderr
    assert "Not proven" in watched.stdout
    # Only `open` has the deal, which tells an amount from an option's id.
    assert "price  100.00\n" in opened.stdout
    assert "price  100\n" in watched.stdout
