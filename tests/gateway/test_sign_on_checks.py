"""What a JWT must be, and what it grants, against an issuer on loopback and with no Kafka."""

import asyncio
import hmac
import json
import time
from types import SimpleNamespace

import pytest
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from jwt.algorithms import ECAlgorithm
from jwt.utils import base64url_encode

from comity.errors import BadInput, Refused
from comity.gateway.core.issuer_keys import LEAST_GAP_S, IssuerKeys
from comity.gateway.core.settings import GatewaySettings
from comity.gateway.core.sign_on import SignOn
from comity.gateway.core.tokens import SCRAPER
from comity_contracts.commands import AcceptDraft
from tests.rig.issuer import AUDIENCE, Issuer, SigningKey

RSA = SigningKey("RS256")


@pytest.fixture
def issuer():
    with Issuer(RSA) as issuer:
        yield issuer


class Checker(SignOn):
    """Its clocks stand still, but for `ahead_s`."""

    def __init__(self, issuer, **settings):
        self.ahead_s, start = 0, time.time()
        broker = SimpleNamespace(now=lambda: int(1000 * (start + self.ahead_s)))
        keys = IssuerKeys(issuer.url, lambda: self.ahead_s)
        super().__init__(GatewaySettings.given(**issuer.settings | settings), broker, keys)

    async def verdict(self, token):
        """The agent, or the code and the text of the refusal."""
        try:
            return (await self.grant(token)).agent
        except Refused as refusal:
            return f"{refusal.code}: {refusal}"


def by_hand(header, claims, secret=None):
    signed = b".".join(base64url_encode(json.dumps(each).encode()) for each in (header, claims))
    signature = hmac.digest(secret, signed, "sha256") if secret else b""
    return (signed + b"." + base64url_encode(signature)).decode()


def faulty_jwts(issuer):
    """By what is wrong with each. All claim to be the operator's."""
    key, claims = issuer.keys[-1], issuer.claims("operator")
    public = key.private.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)
    head, _, signature = issuer.jwt("agent.acme").split(".")
    return {
        "expired": issuer.jwt("operator", exp=time.time() - 5),
        "early": issuer.jwt("operator", nbf=time.time() + 300),
        "no expiry": issuer.jwt("operator", exp=None),
        "endless": issuer.jwt("operator", exp=float("inf")),
        "expiry is not a number": issuer.jwt("operator", exp=float("nan")),
        "no subject": issuer.jwt("operator", sub=None),
        "foreign issuer": issuer.jwt("operator", iss=f"{issuer.url}2"),
        "foreign key": issuer.jwt("operator", key=SigningKey()),
        "foreign key under a known id": issuer.jwt("operator", key=SigningKey(id=key.id)),
        "wrong audience": issuer.jwt("operator", aud=f"{AUDIENCE}.org"),
        "no audience": issuer.jwt("operator", aud=None),
        "unsigned": by_hand({"alg": "none", "kid": key.id}, claims),
        "empty signature": by_hand({"alg": key.algorithm, "kid": key.id}, claims),
        "HS256 with the public key": by_hand({"alg": "HS256", "kid": key.id}, claims, public),
        "changed claims": f"{head}.{issuer.jwt('operator').split('.')[1]}.{signature}",
        "a list for the algorithm": by_hand({"alg": [key.algorithm]}, claims),
        "a list for the key's id": by_hand({"alg": key.algorithm, "kid": []}, claims),
        "a list for the claims": by_hand({"alg": key.algorithm}, []),
        "not a JWT": "a.b",
    }


async def test_a_faulty_jwt_is_unauthorized(issuer):
    checker = Checker(issuer)

    for fault, token in faulty_jwts(issuer).items():
        assert str(await checker.verdict(token)).startswith("unauthorized: the JWT"), fault
    assert await checker.verdict(issuer.jwt("agent.acme", aud=["other", AUDIENCE])) == "acme"


@pytest.mark.parametrize("algorithm", ["PS256", "ES256", "EdDSA"])
async def test_other_algorithms_work_beside_keys_that_are_of_no_use(algorithm):
    useless = [SimpleNamespace(jwk=jwk) for jwk in ({}, {"kty": "RSA"}, {"kty": "oct", "k": "aa"})]
    with Issuer(*useless, SigningKey(algorithm)) as issuer:
        assert await Checker(issuer).verdict(issuer.jwt("agent.acme")) == "acme"


@pytest.mark.filterwarnings("ignore:The RSA key is 1024 bits")
async def test_a_key_that_is_short_disclosed_or_for_something_else_signs_nothing():
    short, disclosed, encrypting, other = (
        SigningKey("RS256", bits=1024),
        *map(SigningKey, ["ES256"] * 3),
    )
    disclosed.jwk |= ECAlgorithm.to_jwk(disclosed.private, as_dict=True)
    encrypting.jwk["use"], other.jwk["alg"] = "enc", "ES384"
    with Issuer(short, disclosed, encrypting, other) as issuer:
        for key in issuer.keys:
            assert "not signed by" in await Checker(issuer).verdict(issuer.jwt("agent.a", key=key))


async def test_a_jwt_that_was_good_expires_by_the_brokers_clock(issuer):
    checker, token = Checker(issuer), issuer.jwt("agent.acme")
    assert await checker.verdict(token) == "acme"

    checker.ahead_s = 700

    assert await checker.verdict(token) == "unauthorized: the JWT has expired"


@pytest.mark.parametrize("has_ids", [True, False])
async def test_a_new_key_works_at_once_and_a_withdrawn_one_stops(issuer, has_ids):
    checker, old, new = Checker(issuer), issuer.jwt("agent.old"), SigningKey()
    await checker.keys.refresh()
    assert await checker.verdict(old) == "old"

    new.id = new.id if has_ids else None
    issuer.keys = [new]

    assert await checker.verdict(issuer.jwt("agent.new")) == "new"
    assert "not signed by" in await checker.verdict(old)


async def test_unknown_keys_ask_the_issuer_once_in_a_while_however_many_come(issuer):
    checker, unknown = Checker(issuer), [issuer.jwt(key=SigningKey()) for _ in range(50)]

    verdicts = await asyncio.gather(*map(checker.verdict, unknown))
    verdicts += [await checker.verdict(token) for token in unknown]

    assert {verdict.partition(":")[0] for verdict in verdicts} == {"unauthorized"}
    assert issuer.fetches == 1
    issuer.keys.append(SigningKey())
    checker.ahead_s = LEAST_GAP_S
    assert await checker.verdict(issuer.jwt("agent.acme")) == "acme"


async def test_while_the_issuer_is_down_known_keys_work_and_unknown_ones_are_unavailable(issuer):
    checker = Checker(issuer)
    await checker.keys.refresh()
    issuer.status, issuer.keys = 500, [RSA, SigningKey()]

    for _ in range(3):
        assert (await checker.verdict(issuer.jwt("agent.acme"))).startswith("unavailable")
        assert await checker.verdict(issuer.jwt("agent.acme", key=RSA)) == "acme"
    assert issuer.fetches == 2

    issuer.status, checker.ahead_s = 200, LEAST_GAP_S
    assert await checker.verdict(issuer.jwt("agent.acme")) == "acme"


async def test_a_request_that_is_given_up_does_not_end_the_fetch_that_others_share(issuer):
    checker, token = Checker(issuer), issuer.jwt("agent.acme")
    first, second = (asyncio.create_task(checker.verdict(token)) for _ in range(2))
    await asyncio.sleep(0)

    first.cancel()

    assert await second == "acme"


@pytest.mark.parametrize(
    "change", [{"issuer": "other"}, {"jwks_uri": "keys.json"}, {"jwks_uri": 1}, {"x": "x" * 2**20}]
)
async def test_a_discovery_document_that_is_wrong_gives_no_keys(issuer, change):
    issuer.discovery |= change

    assert (await Checker(issuer).verdict(issuer.jwt("agent.acme"))).startswith("unavailable")


@pytest.mark.parametrize(
    ("roles", "agent", "opener"),
    [
        (["agent.acme"], "acme", False),
        (["agent.acme", "opener"], "acme", True),
        (["operator", "metrics"], None, True),
        (["metrics", "opener"], SCRAPER, False),
    ],
)
async def test_roles_give_the_agent_and_its_rights(issuer, roles, agent, opener):
    grant = await Checker(issuer).grant(issuer.jwt(*roles))

    assert (grant.agent, grant.opener) == (agent, opener)


@pytest.mark.parametrize(
    "roles",
    [
        ["opener"],
        ["agent.a", "agent.b"],
        ["agent.a", "operator"],
        ["agent."],
        ["agent.guest:Ann"],
        [f"agent.{SCRAPER}"],
    ],
)
async def test_roles_that_name_no_single_agent_are_forbidden(issuer, roles):
    assert str(await Checker(issuer).verdict(issuer.jwt(*roles))).startswith("forbidden")


async def test_by_default_no_other_claim_gives_a_name_or_a_right(issuer):
    claims = dict.fromkeys(["sub", "name", "preferred_username", "email", "client_id"], "acme")
    token = issuer.jwt(**claims, scope="comity.operator", groups=["comity.operator"])

    assert "names no agent" in str(await Checker(issuer).verdict(token))


@pytest.mark.parametrize(
    ("settings", "claims"),
    [
        ({"oidc_roles_claim": "access.roles"}, {"access": {"roles": [1, "comity.agent.acme"]}}),
        ({"oidc_roles_claim": f"{AUDIENCE}/roles"}, {f"{AUDIENCE}/roles": ["comity.agent.acme"]}),
        ({"oidc_roles_claim": "scope"}, {"scope": "openid comity.agent.acme"}),
        ({"oidc_agent_claim": "client_id"}, {"client_id": "acme"}),
    ],
)
async def test_the_operator_can_name_other_claims(issuer, settings, claims):
    assert await Checker(issuer, **settings).verdict(issuer.jwt(**claims)) == "acme"


@pytest.mark.parametrize("subject", ["auth0|17", "Zoë Ann", "x" * 255])
async def test_any_subject_fits_in_an_acceptance(issuer, subject):
    grant = await Checker(issuer).grant(issuer.jwt("agent.acme", sub=subject))

    assert grant.credential.startswith(f"oidc:{issuer.url}#")
    assert AcceptDraft(party="buyer", draft=1, credential=grant.credential)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"oidc_issuer": "https://id.example"}, "COMITY_OIDC_AUDIENCE"),
        ({"oidc_audience": AUDIENCE}, "COMITY_OIDC_ISSUER"),
        ({"oidc_issuer": "http://id.example", "oidc_audience": AUDIENCE}, "https://"),
        ({"oidc_issuer": "id.example", "oidc_audience": AUDIENCE}, "https://"),
    ],
)
def test_unsafe_settings_are_refused(settings, cause):
    with pytest.raises(BadInput, match=cause):
        GatewaySettings.given(**settings)
