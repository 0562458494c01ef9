from click import unstyle

import comity
from comity.embedded import play
from comity.report.terminal import comparison, explanation, summary, table
from comity_engine import Reader
from tests.rig.deals import reference_scenario


def told(scenario):
    return " ".join(
        unstyle("\n".join(explanation(Reader().sight(play(comity.load(scenario)))))).split()
    )


def prices(*clauses, buyer=None, **more):
    positions = {
        "buyer": {"prefer": 84, "firmness": 4, **(buyer or {})},
        "vendor": {"prefer": 116, "min": 90},
    }
    return {
        "parties": ["buyer", "vendor"],
        "clauses": [{"id": name, "min": 80, "max": 120} for name in clauses],
        "playbooks": {
            party: {"positions": dict.fromkeys(clauses, position), **more}
            for party, position in positions.items()
        },
    }


def test_the_account_tells_terms_concessions_rules_flips_and_satisfaction():
    text = told(prices("a", "b"))
    for part in (
        "Agreed by buyer and vendor after 4 rounds. Terms a 112 b 98",
        "1 vendor a offers 108 to 120 flexibility",
        "4 buyer a final at 84 to 92 overlap",
        "a (compromise, then flipped) buyer aims at 84, which counts as a wish for 90",
        "buyer has the higher stake (0.48 against 0.36)",
        "30% of the way from 90 to 116; 98 is the nearest",
        "standing was 60.7 above the lowest, and 15 is allowed, so 1 clause flipped",
        "buyer is charged 15 for rigidity",
        "a moved from 98 to 112, in favour of vendor",
        "buyer 76.47 15.00 91.47 70.88",
        "buyer 47.50",
        "was 65.00 clause by clause share 55.88 vendor 57.69",
    ):
        assert part in text


def test_a_no_deal_tells_how_near_it_came():
    assert "The limits miss by 3." in told(prices("a", buyer={"max": 87}))
    assert "short of its walk-away of 70" in told(prices("a", walk_away=70))


def test_a_clause_that_the_search_moved_says_so():
    text = told({**prices("a", "b"), "settings": {"policy": "maxmin"}})
    assert "a (compromise, then flipped, then search)" in text
    assert "The search moved it from 112 to " in text
    assert "The policy is maxmin, so a search decided." in text


def test_a_large_deal_shows_every_term_and_party_and_sums_up_the_rest():
    for size in {"parties": 100}, {"clauses": 1000}:
        story = play(comity.load(reference_scenario(1, text_characters=0, **size)))
        lines = list(explanation(Reader().sight(story)))
        starts = {line.split()[0] for line in lines if line}
        assert starts >= {*story.outcome.terms, *story.outcome.satisfaction}
        assert len(lines) < len(story.deal.clauses) + 2 * len(story.deal.parties) + 130


def test_control_characters_in_users_text_are_spelled_out():
    nasty = "x\x1b]0;y\x07\r\n\x9b\u202ez"
    options = [{"id": nasty, "label": f"l{nasty}"}, "plain"]
    for limit in {}, {"acceptable": [nasty]}:
        scenario = {
            "title": nasty,
            "parties": [nasty, "b"],
            "clauses": [{"id": nasty, "label": nasty, "unit": nasty, "options": options}],
            "playbooks": {
                nasty: {"positions": {nasty: {"prefer": nasty, **limit}}},
                "b": {"positions": {nasty: {"prefer": "plain", "acceptable": ["plain"]}}},
            },
        }
        story = play(comity.load(scenario))
        lines = [*explanation(Reader().sight(story)), *comparison(story), summary(story)]
        assert all(unstyle(line).isprintable() for line in lines)
        assert "x\\x1b]0;y\\x07" in lines[0]


def test_columns_line_up_under_wide_and_combining_characters():
    assert list(table([("価格", "1"), ("e\u0301", "2")])) == ["  価格  1", "  e\u0301     2"]
