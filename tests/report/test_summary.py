from comity.report import summary
from comity.report.summary import Tally
from comity_engine import Reader
from tests.report.stories import cut_short, renewal, told

AGREED = told(renewal())
BLOCKED = told(renewal(vendor={"price": {"prefer": 116, "min": 114}}))


def summed_up(stories, reader=None):
    tally = Tally()
    for story in stories:
        tally.add(Reader(reader).sight(story))
    return tally.view()


def test_outcomes_rounds_satisfaction_and_clauses_are_counted():
    view = summed_up([AGREED] * 3 + [BLOCKED, cut_short(AGREED, 3)])
    assert view.outcomes == {"agreed": 3, "limits": 1, "unfinished": 1}
    assert view.mean_rounds == 9 / 4
    assert [bar.count for bar in view.rounds] == [1, 0, 0, 3]
    assert [(bar.label, bar.count) for bar in view.satisfaction if bar.count] == [("40–50", 3)]
    assert [(each.party, each.lowest) for each in view.parties] == [
        ("buyer", 50),
        ("vendor", 42.31),
    ]
    assert view.clauses[0] == summary.ClauseFigures(
        "Price", negotiations=4, contested=4, apart=3, blocked=1, concessions=3, flipped=3
    )


def test_a_partys_summary_counts_only_what_it_saw():
    view = summed_up([AGREED, BLOCKED], "buyer")
    assert [each.party for each in view.parties] == ["buyer"]
    assert [bar.label for bar in view.satisfaction if bar.count] == ["50–60"]
    assert [(each.label, each.contested, each.flipped) for each in view.clauses] == [
        ("Price", 2, None),
        ("Liability", 1, None),
    ]


def test_negotiations_that_a_party_was_not_in_leave_no_trace_in_its_page(written):
    other = renewal() | {"parties": ["rival", "vendor"], "title": "A rival's deal"}
    other["playbooks"]["rival"] = other["playbooks"].pop("buyer")
    del other["clauses"][1]["options"][0]["bias"]
    alone = written(AGREED, party="buyer").read_bytes()
    assert written(told(other), AGREED, party="buyer").read_bytes() == alone


def test_names_past_the_bound_are_not_kept_and_the_page_says_so(monkeypatch, written):
    monkeypatch.setattr(summary, "MAX_NAMES", 2)
    assert len(summed_up([AGREED]).clauses) == 2
    assert "too many different" in written(AGREED, AGREED).read_text()
