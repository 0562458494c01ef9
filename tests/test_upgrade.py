"""From release 0.1.0 to this code, on the same topics. The release comes from Git's history."""

import json
import subprocess
from collections import Counter
from contextlib import suppress
from itertools import islice
from pathlib import Path
from shutil import unpack_archive

import psutil
import pytest

import comity
from tests.faults.admin import Admin
from tests.rig.callers import Caller, path, start_gateway
from tests.rig.deals import reference_scenario
from tests.rig.java_agent import java_vendor
from tests.rig.outsider import read_topic, read_values, write
from tests.rig.parties import DEAL
from tests.rig.processes import deployed, wait_until
from tests.rig.receivers import Receiver, endpoints_file

RELEASE = "4f0c057"
# With these limits the two versions of the rules give different prices.
PLAYBOOKS = {
    "buyer": {"positions": {"price": {"prefer": 80, "max": 110, "firmness": 4}}},
    "vendor": {"positions": {"price": {"prefer": 116, "min": 100}}},
}
# The release told openings apart by how they were spelled, and this is not the plainest way.
SMALL = {
    "parties": ["vendor", "buyer"],
    "clauses": [DEAL["clauses"][0] | {"step": 1}],
    "settings": {"round_timeout": 600},
    "playbooks": PLAYBOOKS,
}
HARD = reference_scenario(1, clauses=300, text_characters=0) | {
    "settings": {"policy": "maxmin", "max_rounds": 0}
}


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    command = ["git", "archive", "--output", folder / "release.tar", RELEASE]
    done = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    assert done.returncode == 0, f"these tests need a clone with its history: {done.stderr}"
    unpack_archive(folder / "release.tar", folder)
    return folder


@pytest.fixture
def new(kafka, namespace, tmp_path):
    with deployed(kafka, namespace, tmp_path, partitions=2, session_timeout=6) as deployment:
        yield deployment


@pytest.fixture
def old(new, release):
    return new.running(release)


def terms_of_the_release(old, scenario):
    (file := old.folder / "scenario.json").write_text(json.dumps(scenario))
    return json.loads(old.run("run", file, "--json").stdout)["terms"]


def token(deployment, *arguments):
    return deployment.run("token", *arguments).stdout.strip()


class Parties:
    """The buyer opens, and leaves its rounds to the built-in strategy."""

    def __init__(self, deployment):
        self._tokens = token(deployment, "buyer", "--opener"), token(deployment, "vendor")

    def use(self, gateway):
        self.buyer, self.vendor = (Caller(gateway, each) for each in self._tokens)

    def open(self, id, scenario=SMALL):
        deal = {field: value for field, value in scenario.items() if field != "playbooks"}
        return self.buyer.put(path(id), json={"deal": deal}).raise_for_status().status_code

    def begin(self, id, scenario=SMALL, vendor=None):
        self.open(id, scenario)
        self.buyer.join(id, scenario["playbooks"]["buyer"]).raise_for_status()
        if vendor:
            self.vendor.join(
                id, scenario["playbooks"]["vendor"], strategy=vendor
            ).raise_for_status()

    def finish(self, id):
        """The vendor answers for itself, as the built-in strategy would."""
        self.vendor.join(id, PLAYBOOKS["vendor"], strategy="manual").raise_for_status()
        with self.vendor.following(id) as events:
            for query in (event.data["query"] for event in events if event.type == "query"):
                offers = {ask["clause"]: ask["built_in"] for ask in query["asks"]}
                self.vendor.propose(id, query["round"], **offers).raise_for_status()


class Approver:
    """Opens, and plays its party subject to approval, on the bare protocol."""

    def __init__(self, deployment, party, scenario):
        self._deployment, self._party = deployment, party
        self._playbook = scenario["playbooks"][party]
        self._deal = {field: value for field, value in scenario.items() if field != "playbooks"}
        self._deal["settings"] = {"approval_timeout": 3600, "max_drafts": 2}

    def play_every_ending(self, **agents):
        """Gives the terms by id."""
        endings = "accept", "counter", "reject", "cancel"
        ids = accepted, countered, rejected, cancelled = [f"{self._party} {x}" for x in endings]
        for id in ids:
            self._send("openings", "open", id, deal=self._deal, agents=agents)
        for id in ids:
            own = {"playbook": self._playbook, "strategy": "built_in", "approval": True}
            self._answer(self._received(id, "invitation"), "join", **own)
        first = {id: self._received(id, "draft") for id in ids}
        changed = self._playbook | {"walk_away": 1}
        self._answer(first[countered], "counter", draft=1, playbook=changed)
        self._answer(first[accepted], "accept", draft=1)
        self._answer(first[rejected], "reject", draft=1)
        self._send("openings", "cancel", cancelled)
        second = self._received(countered, "draft", number=2)
        assert not second["may_counter"]
        self._answer(second, "accept", draft=2)
        agreed = {accepted: first[accepted]["terms"], countered: second["terms"]}
        return agreed | {rejected: {}, cancelled: {}}

    def _received(self, id, type, number=1):
        def found():
            events = inbox(self._deployment, self._party, id)
            return [x for x in events if x["type"] == type and x.get("number", 1) == number]

        return wait_until(found, f"the {type} of {id}")[0]

    def _answer(self, seat, type, **fields):
        own = {"agent": self._party, "party": self._party, "ticket": seat["ticket"]}
        self._send("proposals", type, seat["negotiation"], **own, **fields)

    def _send(self, topic, type, id, **fields):
        command = {"type": type, "negotiation": id, **fields}
        write(self._deployment.kafka, self._deployment.topic(topic), command, id)


def inbox(deployment, agent, id=None):
    return read_values(deployment.kafka, deployment.topic(f"inbox.{agent}"), id)


def agreements(deployment):
    return read_values(deployment.kafka, deployment.topic("agreements"))


def require_each_to_end_once_and_verify(deployment, terms):
    wait_until(lambda: len(agreements(deployment)) >= len(terms), "every agreement")
    ends = sorted((each["negotiation"], each["terms"]) for each in agreements(deployment))
    assert ends == sorted(terms.items())
    for name, command in ("log", ["export"]), ("ends", ["watch", "--json", "--no-follow"]):
        (deployment.folder / name).write_text(deployment.run(*command).stdout)
    result = comity.replay(deployment.folder / "log", agreements=deployment.folder / "ends")
    assert result.verdicts == {"verified": len(terms)}


def versions_of_journal_and_rules(deployment):
    entries = read_values(deployment.kafka, deployment.topic("journal"))
    return {
        each["negotiation"]: (each["version"], each["command"].get("rules", 1))
        for each in entries
        if each["number"] == 0
    }


def test_what_the_release_was_killed_in_the_middle_of_ends_once_with_its_terms(old, new):
    with Receiver() as receiver:
        hooks = "--webhooks", endpoints_file(new.folder, erp=receiver.endpoint())
        coordinator, resolver = old.start_services()
        parties, revoked = Parties(old), token(old, "buyer")
        assert old.run("token", "--revoke", revoked).returncode == 0
        parties.use(gateway := start_gateway(old, *hooks))
        parties.begin("delivered", HARD, vendor="built_in")
        wait_until(lambda: receiver.negotiations, "a delivery")
        group, admin = new.topic("gateway.webhook.erp"), Admin(new.kafka)
        wait_until(lambda: admin.group_offsets(group), "the webhook's position")

        searchers = psutil.Process(resolver.popen.pid).children()
        try:
            for process in searchers:
                process.suspend()
            receiver.answer = lambda _: 503
            parties.begin("undelivered", vendor="built_in")
            parties.begin("searching", HARD, vendor="built_in")
            parties.begin("joining")
            parties.begin("in a round", vendor="manual")
            parties.vendor.propose("in a round", 1, price=[107, 116]).raise_for_status()
            wait_until(lambda: len(agreements(old)) == 2, "the small deal")

            def parked():
                records = read_topic(new.kafka, new.topic("resolver-state"))
                return any(b'"searching"' in (each.value() or b"") for each in records)

            wait_until(parked, "the search to wait")
            resolver.kill()
        finally:
            for process in searchers:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        parties.begin("handed over", vendor="built_in")
        wait_until(lambda: parties.buyer.read("handed over")["phase"] == "resolving", "a handover")
        with parties.vendor.following("in a round") as events:
            seen = list(islice(events, 5))
        coordinator.kill()
        gateway.kill()
        assert len(agreements(old)) == 2

        receiver.answer = lambda _: 204
        new.start_services()
        parties.use(gateway := start_gateway(new, *hooks))
        assert Caller(gateway, revoked).get("/v1/me").status_code == 401
        assert [parties.open(id) for id in ("undelivered", "joining")] == [200, 200]
        with_a_range = {"positions": {"price": {"prefer": [112, 116]}}}
        refused = parties.vendor.join("joining", with_a_range)
        assert (refused.status_code, "keeps version 1 of the rules" in refused.text) == (422, True)
        parties.begin("new")
        for id in "joining", "in a round", "new":
            parties.finish(id)

        small, hard = (terms_of_the_release(old, each) for each in (SMALL, HARD))
        terms = dict.fromkeys(("undelivered", "joining", "in a round", "handed over"), small)
        terms["new"] = comity.negotiate(SMALL).terms
        assert terms["new"] != small
        terms |= dict.fromkeys(("delivered", "searching"), hard)
        require_each_to_end_once_and_verify(new, terms)
        assert versions_of_journal_and_rules(new) == dict.fromkeys(terms, (1, 1)) | {"new": (2, 2)}
        resumed = parties.vendor.all_events("in a round", seen[-1].id)
        for event in (event.data for event in seen if event.type == "query"):
            agents = {"buyer": "buyer", "vendor": "vendor"}
            event["query"] |= {"deadline": event["deadline"], "agents": agents}  # both are new
        assert seen + resumed == parties.vendor.all_events("in a round")
        wait_until(lambda: receiver.negotiations == set(terms), "every delivery")
        assert Counter(each.negotiation for each in receiver.accepted) == dict.fromkeys(terms, 1)

    rolled_back = old.start("coordinator")
    assert rolled_back.popen.wait(90) == 1
    assert "written by a newer comity" in rolled_back.log


def test_deals_close_after_each_step_of_the_documented_order_and_released_agents_go_on(
    old, new, release, tmp_path
):
    example, terms = release / "examples/java-agent", {}
    deal, playbook = example / "deal.json", example / "buyer.json"
    playbooks = {x: json.loads((example / f"{x}.json").read_bytes()) for x in ("buyer", "vendor")}
    scenario = json.loads(deal.read_bytes()) | {"playbooks": playbooks}
    released, current = terms_of_the_release(old, scenario), comity.negotiate(scenario).terms
    assert released != current

    def start_buyer(deployment, *options):
        caps = ["--deals=any"] if deployment is new else []
        own = "--party=buyer", "--playbook", playbook
        return deployment.start("agent", deal, *own, *caps, *options).wait_ready()

    def negotiate(id, expected, opener=old):
        done = opener.run("open", deal, "--id", id, "--wait")
        assert done.returncode == 0, done.stderr
        terms[id] = expected

    coordinator, resolver = old.start_services()
    gateway, operator = start_gateway(old), token(old, "--operator")
    with java_vendor(example, old, tmp_path) as java_closings:
        mended = new.run("topics")
        assert mended.returncode == 0
        for name in "openings", "journal", "gateway-tokens":
            assert f"{name} had message.timestamp.type=CreateTime, now LogAppend" in mended.stderr
        assert "coordinator-state had max.compaction.lag.ms" in mended.stderr
        assert read_topic(new.kafka, new.topic("inbox._guests")) == []  # it has been made
        buyer = start_buyer(new)
        negotiate("after the agents", released)

        assert resolver.stop() == 0
        new.start("resolver").wait_ready()
        negotiate("after the resolvers", released)
        assert Caller(gateway, operator).result("after the resolvers")["terms"] == released

        assert buyer.stop() == 0
        assert old.run("open", deal, "--id", "across").returncode == 0
        assert [gateway.stop(), coordinator.stop()] == [0, 0]
        new.start("coordinator").wait_ready()
        gateway, buyer = start_gateway(new), start_buyer(new)
        negotiate("across", released)
        negotiate("after the coordinators", current)
        negotiate("after the openers", current, new)

        assert buyer.stop() == 0
        buyer = start_buyer(old)
        negotiate("released agents", current)
        wait_until(lambda: java_closings().keys() == terms.keys(), "the Java agent's closings")
        wait_until(lambda: buyer.events("closed"), "the released agent's closing")

        assert buyer.stop() == 0
        against_java = Approver(new, "buyer", scenario).play_every_ending()
        wait_until(lambda: java_closings().keys() >= against_java.keys(), "its closings")
        told = [java_closings()[id] for id in against_java]
        assert [each["terms"] for each in told] == [*against_java.values()]
        assert [each["reason"] for each in told] == [None, None, "withdrawn", "withdrawn"]

    buyer = start_buyer(old, "--name=released", "--with=*")  # the inbox of `buyer` holds drafts
    against_python = Approver(new, "vendor", scenario).play_every_ending(buyer="released")

    def closed():
        events = {each["negotiation"]: each for each in buyer.events("closed")}
        return events.keys() >= against_python.keys() and [events[id] for id in against_python]

    told = wait_until(closed, "the released agent's closings")
    assert [each["outcome"] for each in told] == ["agreed", "agreed", "withdrawn", "withdrawn"]
    assert "unreadable" not in buyer.log
    for agent, ids in ("vendor", against_java), ("released", against_python):
        types = {each["type"] for each in inbox(new, agent) if each["negotiation"] in ids}
        assert types == {"invitation", "query", "closing"}

    rival = start_buyer(old, "--name=rival", "--with=*")
    tender = {"agents": {"vendor": "guest:Vendor Ltd"}, "joins": {"vendor": playbooks["vendor"]}}
    tender |= {
        "candidates": {"buyer": ["released", "rival"]},
        "deal": json.loads(deal.read_bytes()),
    }
    write(new.kafka, new.topic("openings"), {"type": "open", "negotiation": "t", **tender}, "t")

    def outcomes():
        events = [x for each in (buyer, rival) for x in each.events("closed")]
        told = sorted(each["outcome"] for each in events if each["negotiation"] == "t")
        return len(told) == 2 and told

    assert wait_until(outcomes, "both released candidates' closings") == ["agreed", "declined"]
    as_tender = {"playbooks": {"vendor": playbooks["vendor"]}}
    as_tender["candidates"] = {"buyer": dict.fromkeys("ab", playbooks["buyer"])}
    terms["t"] = comity.negotiate(scenario | as_tender).terms

    with_approval = against_java | against_python
    require_each_to_end_once_and_verify(new, terms | with_approval)
    assert [Caller(gateway, operator).result(id)["terms"] for id in terms] == [*terms.values()]
    entries = read_values(new.kafka, new.topic("journal"))
    delegated = {each["negotiation"] for each in entries if "strategy" in each["command"]}
    assert delegated == {"after the coordinators", "after the openers", "t", *with_approval}
    assert read_values(new.kafka, new.topic("dead-letters")) == []
