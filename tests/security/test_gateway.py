from tests.rig.callers import Caller, fresh, path, start_gateway
from tests.rig.parties import DEAL, PLAYBOOKS
from tests.rig.processes import deployed


def test_the_gateway_and_its_tokens_need_no_more_than_the_printed_acls(secured, services, tmp_path):
    with deployed(folder=tmp_path, **secured.settings("gateway")) as deployment:
        agents = {party: fresh(party) for party in PLAYBOOKS}
        tokens = [deployment.run("token", name, "--opener").stdout for name in agents.values()]
        gateway, id = start_gateway(deployment), fresh("order")
        callers = [Caller(gateway, token.strip()) for token in tokens]

        callers[0].put(path(id), json={"deal": DEAL, "agents": agents}).raise_for_status()
        for caller, playbook in zip(callers, PLAYBOOKS.values(), strict=True):
            caller.join(id, playbook).raise_for_status()

        assert callers[0].result(id)["terms"] == {"price": "94"}
