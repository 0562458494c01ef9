import json
from base64 import urlsafe_b64encode

import pytest
from click.testing import CliRunner

from comity import BadInput
from comity.cli.main import main
from comity.consent.keys import new_key, read_private_key, read_public_key
from comity_engine import public_part, thumbprint

KEY, OTHER = new_key(), new_key()
ORDER_8 = "26e8958fc2b227b045c3f489f2ef98f0d5dfac05d3c63339b13802886d53fc05"


def keygen(name):
    return CliRunner().invoke(main, ["keygen", str(name)], catch_exceptions=False)


def test_keygen_writes_a_pair_and_prints_its_thumbprint(tmp_path):
    result = keygen(tmp_path / "acme.eu")

    private, public = tmp_path / "acme.eu.key", tmp_path / "acme.eu.pub"
    assert private.stat().st_mode & 0o777 == 0o600
    assert json.loads(public.read_text()) == public_part(read_private_key(private))
    assert thumbprint(read_public_key(public)) in result.stdout
    assert read_private_key(private)["d"] not in result.output


@pytest.mark.parametrize("there", ["a.key", "a.pub"])
def test_keygen_replaces_nothing_and_leaves_no_half_pair(tmp_path, there):
    (tmp_path / there).write_text("mine")
    result = keygen(tmp_path / "a")

    assert result.exit_code == 2
    assert f"{there}: exists" in result.stderr
    assert {each.name: each.read_text() for each in tmp_path.iterdir()} == {there: "mine"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (json.dumps(public_part(KEY)), "is a public key"),
        (json.dumps(KEY | {"x": OTHER["x"]}), "its `x` does not belong to its `d`"),
        (json.dumps(KEY | {"d": KEY["d"][:-2]}), "is damaged"),
        (json.dumps(KEY | {"x": KEY["x"] + "="}), "is not 32 bytes"),
        (json.dumps(KEY | {"crv": "X25519"}), "is not an Ed25519 key"),
        (json.dumps(KEY)[:-1], "is not a JWK"),
    ],
    ids=range(6),
)
def test_a_bad_key_is_refused_with_its_file_and_none_of_its_text(tmp_path, text, cause):
    (tmp_path / "a.key").write_text(text)
    with pytest.raises(BadInput, match=f"a.key: .*{cause}") as refusal:
        read_private_key(tmp_path / "a.key")
    assert KEY["d"][:8] not in str(refusal.value)


def test_a_key_given_as_text_is_not_quoted_as_a_missing_file():
    with pytest.raises(BadInput, match="is a key's text") as refusal:
        read_private_key(json.dumps(KEY))
    assert KEY["d"] not in str(refusal.value)


@pytest.mark.parametrize("point", ["00" * 32, "01" + "00" * 31, "ec" + "ff" * 30 + "7f", ORDER_8])
def test_a_key_under_which_anybody_can_sign_is_refused(point):
    x = urlsafe_b64encode(bytes.fromhex(point)).decode().rstrip("=")
    with pytest.raises(BadInput, match="weak key"):
        read_public_key(public_part(KEY) | {"x": x})
