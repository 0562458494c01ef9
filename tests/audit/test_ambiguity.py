import pytest

import comity
from tests.files.samples import saved
from tests.files.test_ambiguity import data


def test_a_what_if_refuses_a_limit_that_could_be_thousands(tmp_path):
    comity.negotiate(data(), log=tmp_path / "log.jsonl")
    other = saved(tmp_path, "positions: {price: {prefer: 4000, min: 3.500}}")
    with pytest.raises(comity.BadInput, match=r"s\.yaml:1: .* is ambiguous"):
        comity.replay(tmp_path / "log.jsonl", playbooks={"seller": other})
