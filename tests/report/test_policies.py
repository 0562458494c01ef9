import comity
from comity.embedded import play
from comity.report.policies import near_miss, searched
from comity.report.sentences import unproven
from comity.report.terminal import comparison
from tests.rig.scenarios import with_settings


def story_of(scenario, **settings):
    return play(comity.load(with_settings(scenario, **settings)))


def trade(**walk_away):
    """Each party cares about a different clause, and the stake rules split both."""
    positions = {
        "vendor": {"price": {"prefer": 10, "priority": 3}, "days": 10},
        "buyer": {"price": 0, "days": {"prefer": 0, "priority": 3}},
    }
    return {
        "parties": ["vendor", "buyer"],
        "clauses": [{"id": "price", "min": 0, "max": 10}, {"id": "days", "min": 0, "max": 10}],
        "playbooks": {
            party: {"positions": each, "walk_away": walk_away.get(party)}
            for party, each in positions.items()
        },
    }


def one_clause(clause, **positions):
    playbooks = {party: {"positions": {clause["id"]: each}} for party, each in positions.items()}
    return story_of({"parties": list(positions), "clauses": [clause], "playbooks": playbooks})


def test_the_policies_stand_side_by_side():
    assert comparison(story_of(trade()))[2:] == [
        "  Terms         stake (used)  pareto  maxmin",
        "    price       5             10      10",
        "    days        5             0       0",
        "  Satisfaction",
        "    vendor      50.00         75.00   75.00",
        "    buyer       50.00         75.00   75.00",
        "    the lowest  50.00         75.00   75.00",
        "    in total    100.00        150.00  150.00",
    ]


def test_wide_characters_keep_the_policies_in_their_columns():
    story = one_clause({"id": "法律", "options": ["日本", "UK"]}, a="日本", b="日本")
    assert comparison(story)[2:4] == [
        "  Terms         stake (used)  pareto  maxmin",
        "    法律        日本          日本    日本",
    ]


def test_a_moved_clause_is_told_with_where_it_came_from():
    assert searched(story_of(trade()), 0) is None
    assert "from 5 to 10" in searched(story_of(trade(), policy="pareto"), 0)


def test_floors_that_cannot_be_cleared_are_told_with_their_shortfall():
    story = story_of(trade(buyer=80, vendor="75.001"))
    assert near_miss(story) == [
        "The nearest terms give vendor 75.00, which is 0.01 short of its walk-away of 75.001.",
        "The nearest terms give buyer 75.00, which is 5.00 short of its walk-away of 80.",
    ]
    assert comparison(story)[3].count("no deal: below a walk-away") == 3


def test_limits_on_a_number_miss_by_an_amount_in_its_unit():
    story = one_clause(
        {"id": "price", "min": 80, "max": 120, "step": 0.5, "unit": "EUR"},
        buyer={"prefer": 84, "max": 95},
        vendor={"prefer": 116, "min": 97.5},
    )
    assert near_miss(story) == [
        "price: buyer will accept nothing above 95.0 EUR, and vendor nothing below 97.5 EUR. "
        "The limits miss by 2.5 EUR."
    ]
    assert comparison(story)[2].startswith("  No policy would give a deal")


def test_a_blocked_choice_names_the_option_that_fewest_refuse_and_escapes_control_characters():
    story = one_clause(
        {"id": "law", "label": "Law\x1b[2J", "ordered": False, "options": ["Spain", "Peru"]},
        a={"prefer": "Spain", "acceptable": ["Spain"]},
        b={"prefer": "Peru", "acceptable": ["Peru"]},
        c={"prefer": "Peru", "acceptable": ["Peru"]},
    )
    assert near_miss(story) == [
        r"Law\x1b[2J: no option is inside everybody's limits. The nearest is 'Peru', refused by a."
    ]


def test_a_result_that_is_not_proven_says_so(unproven_story):
    assert unproven(story_of(trade(), policy="maxmin").outcome) is None
    story = unproven_story
    assert "better ones may exist" in unproven(story.outcome)
    assert "stake (used) *" in comparison(story)[2]
