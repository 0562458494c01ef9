import asyncio
import json

import pytest
import trustme

import comity
from tests.rig.processes import wait_until
from tests.security.deals import DEAL, EXPECTED, PLAYBOOKS, agent, saved
from tests.security.secured import ELSEWHERE, NAMESPACE, WAYS, password, token, user


async def failure(**settings):
    with pytest.raises(comity.ComityError) as caught:
        async with comity.Client(**settings):
            pass
    assert "hush" not in str(caught.value)
    return str(caught.value)


def in_clear(kafka):
    credentials = {"sasl_username": user("opener"), "sasl_password": password("opener")}
    return {"kafka": kafka, "namespace": NAMESPACE, "sasl_mechanism": "plain", **credentials}


@pytest.mark.parametrize("way", WAYS)
async def test_agents_and_a_client_negotiate_however_they_sign_in(secured, services, way):
    async with (
        agent(secured, "buyer", way),
        agent(secured, "vendor", way),
        comity.Client(**secured.settings("opener", way)) as client,
    ):
        agreement = await (await client.open(DEAL)).result(60)

    assert agreement.terms == EXPECTED.terms


def test_a_service_joins_its_group_and_commits_however_it_signs_in(services):
    for service in services.services:
        wait_until(lambda: service.events("partition ready"), "a partition")  # noqa: B023


def test_each_command_works_with_the_acls_of_its_role(secured, services, tmp_path):
    deal = saved(tmp_path, "deal", DEAL)
    scenario = saved(tmp_path, "scenario", DEAL | {"playbooks": PLAYBOOKS})
    agents = [
        services.start(
            *("agent", deal, "--party", party, "--playbook", saved(tmp_path, party, playbook)),
            *("--deals=any", "--attempts=any"),
            **secured.settings(f"agent.{party}"),
        )
        for party, playbook in PLAYBOOKS.items()
    ]

    def output(role, *arguments):
        done = services.run(*arguments, **secured.settings(role))
        assert done.returncode == 0, done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()]

    try:
        [opened] = output("opener", "open", deal, "--id", "by-command", "--wait", "--json")
    finally:
        statuses = [each.stop() for each in agents]

    assert (opened["terms"], statuses) == (EXPECTED.terms, [0, 0])
    assert opened in output("reader", "watch", "--no-follow", "--json")
    assert output("operator", "export", "by-command")[-1]["command"]["type"] == "resolve"
    [played] = output("operator", "run", scenario, "--json", "--kafka", secured.at["sasl"])
    assert played["terms"] == EXPECTED.terms


@pytest.mark.parametrize("way", ["SCRAM-SHA-256", "PLAIN"])
async def test_a_wrong_password_is_called_that(secured, way):
    wrong = {"sasl_password": "hush-wrong", "sasl_password_file": None}

    message = await failure(**secured.settings("opener", way) | wrong)

    assert message == f"Kafka at {secured.at['sasl']} refuses the username or password ({way})"


def test_a_service_with_a_wrong_password_says_so_and_exits(secured, services):
    settings = secured.settings("resolver", "PLAIN") | {"sasl_password": "hush-wrong"}

    done = services.run("resolver", **settings)

    assert done.returncode == 1
    assert f"Kafka at {secured.at['sasl']} refuses the username or password" in done.stderr
    assert "hush" not in done.stderr
    assert "Traceback" not in done.stderr


async def test_an_expired_token_is_called_that_and_a_renewed_one_is_picked_up(secured, services):
    settings = secured.settings("opener", "OAUTHBEARER")
    expired = token("opener", lifetime_s=-600)
    settings["sasl_token_file"].write_text(expired)
    made_before_renewal = comity.Client(**settings)

    message = await failure(**settings)
    settings["sasl_token_file"].write_text(token("opener"))

    assert f"Kafka at {secured.at['sasl']} refuses the token" in message
    assert expired not in message
    async with made_before_renewal:
        await asyncio.sleep(0)


async def test_a_certificate_from_an_unknown_authority_is_refused(secured):
    other = secured.file("other-ca.pem", trustme.CA().cert_pem.bytes())

    for trust in {"tls_ca_file": other}, {"tls_ca_file": None, "tls": True}:
        message = await failure(**secured.settings("opener") | trust)

        assert f"the certificate of Kafka at {secured.at['sasl']} is not trusted" in message


@pytest.mark.parametrize(("host", "listener"), [("localhost", "sasl"), ("127.0.0.1", "misnamed")])
async def test_a_certificate_for_another_host_is_refused(secured, host, listener):
    port = secured.ports[listener]

    message = await failure(**secured.settings("opener", "PLAIN") | {"kafka": f"{host}:{port}"})

    assert f"Kafka at localhost:{port} is not trusted: Hostname mismatch" in message


async def test_a_client_certificate_that_the_broker_does_not_trust_is_named(secured):
    own = trustme.CA().issue_cert("client.example", common_name=user("opener"))
    certificate = secured.file("untrusted.pem", own.private_key_and_cert_chain_pem.bytes())

    message = await failure(
        kafka=secured.at["mutual"], tls_ca_file=secured.ca_file, tls_cert_file=certificate
    )

    assert secured.at["mutual"] in message
    assert "client certificate" in message


@pytest.mark.parametrize(
    ("listener", "tls", "mechanism", "advice"),
    [
        ("sasl", False, "PLAIN", "if it wants TLS"),
        ("clear", True, "PLAIN", "speaks TLS on that port"),
        ("sasl", True, None, "if it wants SASL"),
        ("open", False, "PLAIN", "does not use SASL on that port"),
        ("clear", False, "SCRAM-SHA-512", "does not offer SCRAM-SHA-512"),
        ("mutual", True, None, "if it wants a client certificate"),
        ("astray", False, None, "advertised.listeners"),
    ],
)
async def test_settings_that_do_not_suit_the_listener_get_the_right_advice(
    secured, listener, tls, mechanism, advice
):
    kafka = secured.at[listener]
    settings = in_clear(kafka) | {"sasl_mechanism": mechanism} if mechanism else {"kafka": kafka}

    message = await failure(**settings, tls_ca_file=secured.ca_file if tls else None)

    assert kafka in message
    assert advice in message


async def test_a_password_goes_in_clear_to_loopback_but_not_where_a_broker_points(
    secured, services
):
    async with comity.Client(**in_clear(secured.at["clear"])):
        await asyncio.sleep(0)

    message = await failure(**in_clear(secured.at["relayed"]))

    assert f"signing in at '{ELSEWHERE}' would cross the network in clear" in message
    async with comity.Client(**in_clear(secured.at["relayed"]), sasl_allow_cleartext=True):
        await asyncio.sleep(0)


async def test_an_agent_with_a_wrong_password_stops_rather_than_try_forever(secured):
    with pytest.raises(comity.BusError, match="refuses the username or password"):
        await asyncio.wait_for(agent(secured, "buyer", "PLAIN", sasl_password="hush").run(), 30)
