import json
from base64 import urlsafe_b64encode
from copy import deepcopy
from pathlib import Path

import pytest
from click.testing import CliRunner

from comity.cli.main import main
from comity.consent.keys import new_key
from comity.consent.verification import verify
from comity_engine import canonical, public_part, sign, thumbprint
from tests.consent.certificates import closing, key_files, saved
from tests.rig.jose import SCRIPT, verified_by_jose


@pytest.fixture(scope="module")
def signed(tmp_path_factory):
    keys, public = key_files(tmp_path_factory.mktemp("keys"))
    return closing(keys)["certificate"], keys, public


def run(path, public):
    options = [f"--key={party}={file}" for party, file in public.items()]
    return CliRunner().invoke(main, ["verify", str(path), *options], catch_exceptions=False)


def base64(data):
    return urlsafe_b64encode(data).decode().rstrip("=")


def test_a_signed_certificate_verifies_with_comity_and_with_jose(signed, tmp_path):
    certificate, keys, public = signed
    result = run(saved(tmp_path, certificate), public)

    assert (result.exit_code, result.stderr) == (0, "")
    assert "3,750.0 EUR" in result.stdout
    assert (
        f"Proven: signed with the key that you gave, {thumbprint(keys['buyer'])}" in result.stdout
    )
    assert verified_by_jose(tmp_path / "c.json", public)


def test_it_says_who_was_not_checked_and_without_keys_proves_nothing(signed, tmp_path):
    certificate, _, public = signed
    one = run(saved(tmp_path, certificate), {"buyer": public["buyer"]})
    none = run(tmp_path / "c.json", {})

    assert (one.exit_code, none.exit_code) == (0, 4)
    assert one.stdout.endswith("Verified: 'buyer' signed this document. Not checked: 'vendor'.\n")
    assert "none of these claims is proven" in none.stdout
    assert "Proven" not in none.stdout


def test_a_party_that_only_joined_is_a_claim_and_fails_under_a_key(signed, tmp_path):
    _, keys, public = signed
    path = saved(tmp_path, closing({"buyer": keys["buyer"]}))

    assert "The mediator says: bound by joining" in run(path, {"buyer": public["buyer"]}).stdout
    assert verify(path, {"buyer": public["buyer"]}).proven == ["buyer"]
    assert run(path, public).exit_code == 4


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"price": "3750"', '"price": "3751"'),
        ("Customer pays", "Customer gets"),
        ('"vendor": "vendor"', '"vendor": "other"'),
        ('"opening": "', '"opening": "0'),
        ('"draft": 1', '"draft": 2'),
        ('"draft": 1', '"draft": "1"'),
        ("PO-7", "PO-8"),
        ('"draft": 1', '"draft": 1, "rider": "free"'),
    ],
)
def test_any_change_to_the_document_fails_with_both(signed, tmp_path, old, new):
    certificate, _, public = signed
    path = tmp_path / "c.json"
    assert old in json.dumps(certificate)
    path.write_text(json.dumps(certificate).replace(old, new))

    result = run(path, public)
    assert (result.exit_code, "Proven" in result.stdout) == (4, False)
    assert not verified_by_jose(path, public)


def test_a_forged_signature_fails_with_both(signed, tmp_path):
    certificate, keys, public = signed
    document, genuine = certificate["document"], certificate["consent"]["buyer"]["signature"]
    other = document | {"draft": 2}
    unsigned = json.dumps({"alg": "none", "jwk": public_part(keys["buyer"])}).encode()
    attached = sign(other, "buyer", keys["buyer"]).replace("..", f".{base64(canonical(other))}.")
    for signature, cause in [
        (sign(document, "buyer", new_key()), "names another key"),
        (sign(document, "vendor", keys["buyer"]), "was made for another party"),
        (f"{base64(unsigned)}..", "must have the `alg` EdDSA"),
        (attached, "with its payload left out"),
        (genuine[:-2], "does not hold|is not a compact JWS"),
        (None, "says `signed`, but has no signature"),
    ]:
        forged = deepcopy(certificate)
        forged["consent"]["buyer"]["signature"] = signature
        result = run(saved(tmp_path, forged), public)
        assert result.exit_code == 4
        assert any(each in result.stderr for each in cause.split("|"))
        assert not verified_by_jose(tmp_path / "c.json", public)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"terms": {', '"terms": {"price": "1", ', "repeats the key 'price'"),
        ('"consent": {', '"consent": {"bank": {"how": "joined", "at": 1}, ', "is not a party"),
        ('"how": "signed"', '"how": "joined"', "says `joined`, but has a signature"),
        ('"at": ', '"at": 999', "at: "),
        ('"version": 1, "document"', '"version": 2, "document"', "upgrade comity"),
        ('"draft": 1', '"draft": NaN', "draft"),
        ('"draft": 1', '"draft": ' + "[" * 100_000, "nested deeper"),
        ('"draft": 1', '"draft" 1', "is not valid JSON at line 1"),
    ],
    ids=range(8),
)
def test_a_certificate_that_comity_cannot_have_written_fails(signed, tmp_path, old, new, cause):
    certificate, _, public = signed
    (tmp_path / "c.json").write_text(json.dumps(certificate).replace(old, new))
    result = run(tmp_path / "c.json", public)

    assert result.exit_code == 4
    assert cause in result.stderr


def test_one_key_does_not_prove_two_parties_nor_any_key_a_stranger(signed):
    key = signed[1]["buyer"]
    certificate = closing({"buyer": key, "vendor": key})

    assert verify(certificate, {"buyer": key})
    assert not verify(certificate, {"buyer": key, "vendor": key})
    assert not verify(certificate, {"buyer": key, "bank": new_key()})


def test_a_true_certificate_inside_a_false_one_does_not_vouch_for_it(signed):
    certificate, _, public = signed
    false = certificate | {"document": certificate["document"] | {"draft": 2}}

    assert not verify(false | {"certificate": certificate}, public)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_certificate_that_was_saved_again_still_verifies(signed, tmp_path, encoding):
    certificate, _, public = signed
    text = json.dumps(certificate, indent="\t", sort_keys=True, ensure_ascii=False)
    (tmp_path / "c.txt").write_text(text, encoding, newline="\r\n")

    assert run(tmp_path / "c.txt", public).exit_code == 0


def test_a_missing_file_or_key_is_bad_input(signed, tmp_path):
    assert run(tmp_path / "none.json", signed[2]).exit_code == 2
    assert run(saved(tmp_path, signed[0]), {"buyer": tmp_path / "none.pub"}).exit_code == 2


def test_the_docs_show_the_script_that_these_tests_run():
    docs = Path(__file__).parents[2] / "docs" / "certificates.md"
    assert SCRIPT.read_text() in docs.read_text()
