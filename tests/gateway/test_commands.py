import re
import socket
import time
from datetime import datetime, timedelta
from types import SimpleNamespace

import pytest

from comity.gateway.core import clock
from tests.rig.callers import Caller, Table, fresh, issue, problem
from tests.rig.outsider import read_topic
from tests.rig.processes import deployed, wait_until


def test_a_token_is_printed_once_and_can_be_listed_and_revoked(served, gateway):
    name = fresh("acme")
    issued = served.run("token", name, "--opener")
    caller = Caller(gateway, issued.stdout.strip())
    wait_until(lambda: caller.get("/v1/me").is_success, "the token to be known")
    rights = {"agent": name, "operator": False, "opener": True}
    assert caller.get("/v1/me").json() == rights | {"mediator": "127.0.0.1"}

    [listed] = served.run("token", name, "--list").stdout.splitlines()
    revoked = served.run("token", "--revoke", listed.split()[0])
    wait_until(lambda: not caller.get("/v1/me").is_success, "the revocation")
    again = served.run("token", name, "--revoke", "all")

    assert f"--revoke {listed.split()[0]}" in issued.stderr
    issued_at, expires_at = map(datetime.fromisoformat, re.findall(r"(\S+ \S+) UTC", listed))
    assert expires_at - issued_at == timedelta(days=90)
    assert (revoked.returncode, again.returncode) == (0, 2)
    assert problem(caller.get("/v1/me")) == (401, "unauthorized")
    records = read_topic(served.kafka, served.topic("gateway-tokens"))
    kept = b"".join(each.key() + (each.value() or b"") for each in records).decode()
    assert name in kept
    assert caller.token[-32:] not in kept + listed + issued.stderr + gateway.log


def test_a_token_expires_by_the_brokers_clock_and_not_by_its_issuers(served, gateway, monkeypatch):
    monkeypatch.setattr(clock, "_local_ms", lambda: time.time_ns() // 10**6 + 10**10)
    brief = Caller(gateway, issue(served, name := fresh("acme"), lifetime_s=1))
    lasting = Caller.new(served, gateway, name, lifetime_s=None)

    wait_until(lambda: not brief.get("/v1/me").is_success, "the token to expire")

    assert problem(brief.get("/v1/me")) == (401, "unauthorized")
    listed = served.run("token", name, "--list").stdout
    assert re.fullmatch(
        f"{brief.token_id}.*expired .*\n{lasting.token_id}.*never expires\n", listed
    )


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["buyer", "--operator"],
        ["--revoke", "all"],
        ["Not a name"],
        ["a", "--expires", "30"],
        ["a", "--opener", "--mandate", "m.yaml"],
    ],
    ids=str,
)
def test_a_token_command_that_is_unclear_issues_nothing(arguments, served):
    result = served.run("token", *arguments)

    assert (result.returncode, result.stdout) == (2, "")


def test_a_port_that_is_taken_is_reported(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken, deployed("", "x", tmp_path) as nowhere:
        port = taken.getsockname()[1]
        result = nowhere.run("up", "--gateway-port", port)

    assert result.returncode == 1
    assert f"cannot listen on 127.0.0.1, port {port}: Address already in use" in result.stderr


def test_up_refuses_a_faulty_webhooks_file_before_it_starts_anything(tmp_path):
    with deployed("", "x", tmp_path) as nowhere:
        result = nowhere.run("up", "--gateway-port", 0, "--webhooks", tmp_path / "hooks.yaml")

    assert (result.returncode, result.stdout) == (2, "")
    assert "hooks.yaml: cannot be read" in result.stderr


def test_up_prints_an_address_and_a_token_that_holds_until_it_stops(kafka, namespace, tmp_path):
    with deployed(kafka, namespace, tmp_path) as deployment:
        up = deployment.start("up", "--gateway-port", 0)
        wait_until(lambda: "comity token NAME" in up.output, "the greeting", 120)
        gateway = SimpleNamespace(url=re.search(r"http://127\.0\.0\.1:\d+", up.output)[0])
        [token] = re.findall(r"comity_\w+", up.output + up.log)
        operator = Caller(gateway, token)
        assert operator.get("/v1/me").json()["operator"]
        assert operator.result(Table(deployment, gateway).joined())["terms"] == {"price": "94"}
        before = deployment.run("token", "--operator", "--list").stdout.splitlines()

        assert up.stop() == 0
        assert deployment.run("token", "--operator", "--list").stdout.splitlines() == before[1:]
        assert len(before) == 2
