"""One negotiation over real processes, as an OTLP receiver sees it."""

from collections import defaultdict

from tests.rig.callers import issue, with_url
from tests.rig.collector import Collector
from tests.rig.outsider import read_values
from tests.rig.processes import deployed, wait_until
from tests.rig.receivers import Receiver, endpoints_file
from tests.security.deals import DEAL, MARKERS, PLAYBOOKS, saved
from tests.tracing.vendor import SEALED

PARENTS = {
    "purchasing": {
        "order": None,
        "client open": "order",
        "agent invitation": "coordinator open",
        "agent draft": "coordinator open",
        "agent approve": "agent draft",
        "ask the owner": "agent approve",
        "agent closing": "coordinator open",
    },
    "comity-gateway": {
        "gateway open": "client open",
        "client open": "gateway open",
        "gateway join": "coordinator open",
        "gateway accept": "coordinator open",
        "gateway webhook": "coordinator open",
    },
    "comity-coordinator": {
        "coordinator open": "client open",
        **{f"coordinator {s}": "coordinator open" for s in ("join", "propose", "draft", "accept")},
    },
    "comity-agent": {
        **{f"agent {kind}": "coordinator open" for kind in ("invitation", "query", "closing")},
        "agent strategy": "agent query",
        "agent on_close": "agent closing",
    },
    "comity-resolver": {
        f"resolver {step}": "coordinator open" for step in ("search", "handback", "resolve")
    },
}


def negotiate(deployment, receiver):
    """The coordinator is replaced while the draft waits. Gives the buyer's token."""
    folder, start = deployment.folder, deployment.start
    deal = saved(folder, "deal", DEAL | {"settings": {"policy": "maxmin", "max_rounds": 2}})
    saved(folder, "buyer", PLAYBOOKS["buyer"])
    coordinator, resolver = start("coordinator"), start("resolver")
    gateway = start(
        "gateway", "--port", 0, webhooks=endpoints_file(folder, erp=receiver.endpoint())
    )
    coordinator.wait_ready()
    vendor = start(
        *("agent", deal, "--party", "vendor", "--strategy", "tests.tracing.vendor:strategy"),
        *("--playbook", saved(folder, "vendor", PLAYBOOKS["vendor"])),
    )
    token, url = issue(deployment, "buyer", opener=True), with_url(gateway).url
    vendor.wait_ready()
    buyer = start("buyer", folder, url, token, module="tests.tracing.buyer")
    wait_until(lambda: buyer.output or buyer.popen.poll() is not None, "the draft", timeout=120)
    assert coordinator.stop() == 0
    coordinator = start("coordinator").wait_ready()
    (folder / "accept").touch()
    assert [each.popen.wait(60) for each in (buyer, vendor)] == [0, 0], buyer.log + vendor.log
    wait_until(lambda: receiver.accepted, "the delivery")
    assert [each.stop() for each in (coordinator, resolver, gateway)] == [0, 0, 0]
    return token


def test_one_trace_spans_a_whole_negotiation_and_holds_nothing_sealed(
    kafka, namespace, tmp_path, monkeypatch
):
    with (
        Collector() as collector,
        Receiver() as receiver,
        deployed(kafka, namespace, tmp_path, partitions=1) as deployment,
    ):
        monkeypatch.setenv(*collector.variables.popitem())
        token = negotiate(deployment, receiver)

    spans, parents = {span.id: span for span in collector.spans}, defaultdict(dict)
    for span in spans.values():
        parents[span.service][span.name] = spans[span.parent].name if span.parent else None
    assert parents == PARENTS
    assert len({span.trace for span in spans.values()}) == 1
    links = {(span.name, spans[link].name) for span in spans.values() for link in span.links}
    assert links >= {
        ("coordinator propose", "agent query"),
        ("gateway accept", "agent draft"),
        ("coordinator accept", "gateway accept"),
    }
    [delivery] = receiver.accepted
    assert spans[delivery.headers["traceparent"].split("-")[2]].name == "gateway webhook"
    faults = [(s.name, s.attributes.get("error.type")) for s in spans.values()]
    assert [each for each in faults if each[1]] == [("agent strategy", "ValueError")]

    invitation, *_, closing = read_values(kafka, deployment.topic("inbox.vendor"))
    sealed = [*MARKERS["buyer"], *MARKERS["vendor"], SEALED, token, receiver.secret]
    sealed += [invitation["ticket"], *map(str, closing["terms"].values())]
    shown = b"".join(collector.bodies).decode("latin-1") + repr([*spans.values()])
    assert "order-1" in shown
    assert [each for each in sealed if each in shown] == []
