"""Nothing here connects: settings are checked as the `Bus` is made."""

import pytest
import trustme
from aiokafka.conn import OAuthAuthenticator

from comity.bus.connection import Bus
from comity.bus.settings import BusSettings
from comity.errors import BadInput
from tests.security.secured import ELSEWHERE, key_pem

SCRAM = {"sasl_mechanism": "scram-sha-512", "sasl_username": "acme", "sasl_password": "hush"}
TOKEN = {"sasl_mechanism": "oauthbearer", "sasl_token_file": "secret"}


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    own = trustme.CA().issue_cert("client.example")
    own.cert_chain_pems[0].write_to_path("certificate")
    (tmp_path / "locked-key").write_bytes(key_pem(own, "another"))
    (tmp_path / "secret").write_text("hush\n")
    (tmp_path / "empty").write_text("\n")
    (tmp_path / "utf-16").write_text("hush", encoding="utf-16")


def refusal(**settings):
    with pytest.raises(BadInput) as caught:
        Bus(BusSettings.given(**settings))
    assert "hush" not in str(caught.value)
    return str(caught.value)


LOCKED = {"tls_cert_file": "certificate", "tls_key_file": "locked-key"}
FROM_FILE = SCRAM | {"sasl_password": None}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"sasl_username": "acme"}, "(COMITY_SASL_USERNAME): needs COMITY_SASL_MECHANISM"),
        ({"sasl_password": "hush"}, "(COMITY_SASL_PASSWORD): needs COMITY_SASL_MECHANISM"),
        ({"sasl_token_file": "secret"}, "(COMITY_SASL_TOKEN_FILE): needs COMITY_SASL_MECHANISM"),
        (SCRAM | {"sasl_username": None}, "(COMITY_SASL_USERNAME): is needed for SCRAM-SHA-512"),
        (FROM_FILE, "needs either this or COMITY_SASL_PASSWORD_FILE"),
        (SCRAM | {"sasl_password_file": "secret"}, "and not both"),
        (SCRAM | {"sasl_token_file": "secret"}, "is not used by SCRAM-SHA-512"),
        (SCRAM | {"sasl_mechanism": "hush"}, "(COMITY_SASL_MECHANISM): Input should be"),
        (TOKEN | {"sasl_password": "hush"}, "is not used by OAUTHBEARER"),
        (SCRAM | {"sasl_extensions": "pool=hush"}, "is not used by SCRAM-SHA-512"),
        (TOKEN | {"sasl_extensions": "hush"}, "(COMITY_SASL_EXTENSIONS): must be KEY=VALUE"),
        (TOKEN | {"sasl_extensions": "auth=hush"}, "needs keys of letters, other than auth"),
        (TOKEN | {"sasl_token_file": None}, "is needed for OAUTHBEARER"),
        (TOKEN | {"sasl_token_file": "hush"}, "cannot read the file that it names"),
        (FROM_FILE | {"sasl_password_file": "empty"}, "the file is empty"),
        (FROM_FILE | {"sasl_password_file": "utf-16"}, "is not text in UTF-8"),
        ({"kafka": "acme:hush@localhost:9092"}, "must be HOST:PORT"),
        ({"tls": False, "tls_ca_file": "certificate"}, "but COMITY_TLS is false"),
        ({"tls_ca_file": "missing"}, "(COMITY_TLS_CA_FILE): cannot read"),
        ({"tls_ca_file": "secret"}, "holds no certificate"),
        ({"tls_key_file": "locked-key"}, "needs COMITY_TLS_CERT_FILE"),
        ({"tls_cert_file": "certificate"}, "its own key there or in COMITY_TLS_KEY_FILE"),
        (LOCKED, "is needed, as the key is encrypted"),
        (LOCKED | {"tls_key_password_file": "secret"}, "the right password"),
    ],
)
def test_half_given_or_unusable_settings_are_refused_and_quote_no_secret(settings, message):
    assert message in refusal(**settings)


def test_a_misspelt_security_variable_is_refused(monkeypatch):
    monkeypatch.setenv("COMITY_TLS_CAFILE", "hush")

    assert "the nearest is 'COMITY_TLS_CA_FILE'" in refusal()


@pytest.mark.parametrize("credentials", [SCRAM, SCRAM | {"sasl_mechanism": "plain"}, TOKEN])
def test_signing_in_beyond_loopback_takes_tls_or_a_plain_wish_to_do_without(credentials):
    def protocol(**settings):
        return Bus(BusSettings.given(**credentials, **settings)).security["security_protocol"]

    kafka = f"localhost:9092,{ELSEWHERE}:9092"

    assert "would cross the network in clear" in refusal(kafka=kafka, **credentials)
    assert "would cross the network in clear" in refusal(kafka=kafka, tls=False, **credentials)
    assert protocol(kafka=kafka, tls=True) == "SASL_SSL"
    assert protocol(kafka=kafka, sasl_allow_cleartext=True) == "SASL_PLAINTEXT"
    assert protocol(kafka="localhost,127.0.0.2:1,[::1]:1") == "SASL_PLAINTEXT"


async def test_sasl_extensions_are_sent_with_the_token(monkeypatch):
    monkeypatch.setenv("COMITY_SASL_EXTENSIONS", "logicalCluster=lkc-1, identityPoolId=pool-2")
    provider = Bus(BusSettings.given(**TOKEN)).security["sasl_oauth_token_provider"]

    sent, _ = await OAuthAuthenticator(sasl_oauth_token_provider=provider).step(None)

    expected = [b"auth=Bearer hush", b"logicalCluster=lkc-1", b"identityPoolId=pool-2"]
    assert sent.split(b"\x01")[1:-2] == expected


def test_settings_do_not_show_a_password():
    assert "hush" not in repr(BusSettings.given(**SCRAM))
