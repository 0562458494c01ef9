import comity
from comity.audit.verifier import Verifier
from comity.embedded import play
from tests.vectors import VECTORS, stated_part


def test_the_log_of_every_vector_verifies_with_the_same_outcome():
    verifier = Verifier()
    for vector in VECTORS:
        scenario = comity.load(vector["scenario"])
        *open_ones, story = map(verifier.feed, play(scenario).journal("salt"))
        assert not any(open_ones)
        assert stated_part(story.outcome, vector["expected"]) == vector["expected"]
    assert not verifier.open
