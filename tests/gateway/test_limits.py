from contextlib import ExitStack

import pytest

from tests.rig.callers import Caller, fresh, path, problem, start_gateway
from tests.rig.processes import wait_until


@pytest.fixture(scope="module")
def strict(served):
    limits = {"rate": 10, "max_body_bytes": 2000, "max_streams": 3, "max_streams_per_token": 2}
    process = start_gateway(served, **{f"gateway_{name}": n for name, n in limits.items()})
    yield process
    process.stop()


@pytest.fixture
def callers(served, strict):
    return [Caller.new(served, strict, fresh("caller")) for _ in range(2)]


def test_it_listens_on_loopback_and_serves_no_page_that_loads_from_elsewhere(gateway):
    assert gateway.url.startswith("http://127.0.0.1:")
    assert Caller(gateway).get("/healthz").text == "ok\n"
    for page in "/docs", "/redoc":
        assert problem(Caller(gateway).get(page)) == (404, "not_found")
    assert problem(Caller(gateway).delete("/v1/me")) == (405, "method_not_allowed")


def test_a_large_body_is_refused_whether_or_not_it_states_its_length(callers):
    def send(content):
        return problem(callers[0].post(path("any", "/join"), content=content))

    assert send(b" " * 2000) == (400, "malformed")
    assert send(b" " * 2001) == send(iter([b" " * 1001] * 2)) == (413, "too_large")


def test_one_callers_flood_is_slowed_and_anothers_requests_are_not(callers, strict):
    for flooder in callers[0], Caller(strict):
        responses = (flooder.get("/v1/me") for _ in range(1000))
        slowed = next(each for each in responses if each.status_code == 429)

        assert (problem(slowed), slowed.headers["retry-after"]) == ((429, "too_many"), "1")
        assert callers[1].get("/v1/me").is_success
        assert flooder.get("/readyz").is_success
    wait_until(lambda: callers[0].get("/v1/me").is_success, "the allowance to come back")


def test_streams_are_bounded_for_each_token_and_in_all(callers):
    def status(caller):
        with caller.stream("GET", "/v1/events") as response:
            return response.status_code

    with ExitStack() as streams:
        for caller in callers[0], callers[0], callers[1]:
            streams.enter_context(caller.following())
        assert [status(caller) for caller in callers] == [429, 503]

    wait_until(lambda: status(callers[0]) == 200, "the streams to be freed")


def test_the_operator_alone_reads_the_metrics(served, strict, callers):
    operator = Caller.new(served, strict, None)
    assert problem(callers[0].get("/metrics")) == (403, "forbidden")

    with callers[0].following():
        text = operator.get("/metrics").raise_for_status().text

    assert 'comity_gateway_responses_total{status="403"} 1.0' in text
    assert "comity_gateway_streams 1.0" in text
    assert callers[0].name not in text
