from tests.gateway.in_memory import journal
from tests.rig.callers import Caller, fresh, path, problem
from tests.rig.outsider import read_topic, write
from tests.rig.parties import DEAL


def test_an_id_that_the_gateway_shows_is_taken_although_no_coordinator_remembers_it(table):
    id, deployment = fresh("old"), table.deployment
    for line in journal(id, agents=table.agents):
        write(deployment.kafka, deployment.topic("journal"), line, id)
    respelled = {"parties": DEAL["parties"][::-1], "clauses": [DEAL["clauses"][0] | {"step": 1}]}

    again = table.operator.put(path(id), json=table.opening(respelled))
    other = table.operator.put(path(id), json=table.opening(DEAL | {"title": "Another"}))

    assert (again.status_code, again.json()["result"]["terms"]) == (200, {"price": "94"})
    assert problem(other) == (409, "conflict")
    sent = read_topic(deployment.kafka, deployment.topic("openings"))
    assert id.encode() not in [each.key() for each in sent]


def test_an_agent_that_nobody_is_called_is_refused_with_a_name_that_the_caller_may_know(table):
    opener = Caller.new(table.deployment, table.gateway, fresh("opener"), opener=True)
    agents = {"buyer": opener.name, "vendor": table.vendor.name[:-1]}

    def cause(caller):
        response = caller.put(path(fresh("order")), json=table.opening(agents=agents))
        assert problem(response) == (422, "invalid")
        [fault] = response.json()["errors"]
        assert fault["pointer"] == "#/agents/vendor"
        return fault["detail"]

    assert f"the nearest is '{table.vendor.name}'" in cause(table.operator)
    assert table.vendor.name not in cause(opener)
    table.open(agents=agents | {"vendor": table.vendor.name})
    assert f"the nearest is '{table.vendor.name}'" in cause(opener)
