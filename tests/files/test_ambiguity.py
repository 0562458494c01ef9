import json
from decimal import Decimal

import pytest

import comity
from comity.files.ambiguity import require_clear_offers, require_clear_playbook
from comity.files.load import read_scenarios
from comity.files.overrides import with_settings
from comity.files.scenario import Scenario
from comity.files.yaml_reader import read_yaml
from tests.files.samples import errors, saved

PRICE = "min: 0, max: 5000, step: 50"
FINE = "min: 0, max: 5000, step: 0.125"


def scenario(clause=PRICE, seller="prefer: 4000", buyer="prefer: 0"):
    return f"""\
parties: [buyer, seller]
clauses:
  - {{id: price, {clause}}}
playbooks:
  buyer: {{positions: {{price: {{{buyer}}}}}}}
  seller: {{positions: {{price: {{{seller}}}}}}}
"""


def data(*parts):
    return read_yaml(scenario(*parts), "").data


def test_a_limit_whose_point_could_mark_thousands_is_refused_with_both_readings(tmp_path):
    assert errors(saved(tmp_path, scenario(seller="prefer: 4000, min: 3.500"))) == [
        "s.yaml:6: playbooks.seller.positions.price.min: '3.500' is ambiguous: "
        "its point could mark thousands or decimals; write it like 3500 or 3.5"
    ]


@pytest.mark.parametrize(
    ("clause", "position", "place"),
    [
        (PRICE, "prefer: 4.000", "price.prefer"),
        ("min: 0, max: 5000", "prefer: [900, 4.000]", "price.prefer"),
        (PRICE, "prefer: 4000, min: ' 3.275'", "price.min"),
        (FINE, "prefer: 4000, min: 3.125", "price.min"),
        ("min: 0, max: 800", "prefer: 0, max: 1.000", "price.max"),
        ("min: -5000, max: 0", "prefer: 0, min: −3.500", "price.min"),
        (PRICE, "prefer: 4000, min: 3.500, priority: 100", "price.min"),
        ("min: 0, max: 5.000", "prefer: 4", "clauses.0.max"),
        ("min: 0, max: 5.000, step: 50", "prefer: 4000", "clauses.0.max"),
        ("min: 0, max: 50000, step: 1.000", "prefer: 4000", "clauses.0.step"),
    ],
)
def test_the_ambiguity_is_the_only_fault_that_is_named(tmp_path, clause, position, place):
    [error] = errors(saved(tmp_path, scenario(clause, position)))
    assert f"{place}: " in error
    assert "is ambiguous" in error


@pytest.mark.parametrize(
    ("clause", "position", "term"),
    [
        ("min: 0, max: 5, step: 0.25", "prefer: 3.500, min: 3.500", "3.5"),
        ("min: 0, max: 500, step: 0.125", "prefer: 3.125, min: 3.125", "3.125"),
        ("min: 0.000, max: 2.000, step: 0.001", "prefer: 1.085, min: 1.085", "1.085"),
        (FINE, "prefer: 3.1250, min: 3.1250", "3.125"),
        (FINE, "prefer: 0.125, min: 0.125", "0.125"),
        (PRICE, "prefer: 3500, min: 3500.000", "3500"),
    ],
)
def test_three_decimals_are_decimals_where_thousands_make_no_sense(
    tmp_path, clause, position, term
):
    assert comity.negotiate(saved(tmp_path, scenario(clause, position))).terms["price"] == term


def test_a_priority_is_in_doubt_only_beside_a_large_one(tmp_path):
    deal = comity.load_deal(
        {"parties": ["a", "b"], "clauses": [{"id": id, "options": ["x"]} for id in "cd"]}
    )
    text = "positions: {c: {prefer: x, priority: 1.500}, d: {prefer: x, priority: %s}}"
    assert comity.load_playbook(saved(tmp_path, text % 2), deal).positions["c"].priority == 1.5
    with pytest.raises(comity.BadInput, match=r"c\.priority: '1\.500' is ambiguous"):
        comity.load_playbook(saved(tmp_path, text % 800), deal)


@pytest.mark.parametrize("setting", ["max_rounds=1.000", "join_timeout=3.600"])
def test_a_setting_that_could_be_thousands_is_refused(setting):
    with pytest.raises(comity.BadInput, match="is ambiguous"):
        with_settings(comity.load(data()), [setting])


def test_a_playbook_and_a_line_of_a_batch_are_held_to_the_same_rule(tmp_path):
    book = saved(tmp_path, "positions: {PRICE: {prefer: 4000, min: 3.500}}")
    for source in book, comity.load_playbook(book):
        with pytest.raises(comity.BadInput, match="is ambiguous"):
            comity.load_playbook(source, comity.load_deal(data()))
    line = json.dumps(data(PRICE, "prefer: 4000, min: 3.500")).replace('"3.500"', "3.500")
    [(_, error)] = read_scenarios(saved(tmp_path, line, "b.jsonl"))
    assert "is ambiguous" in str(error)


def test_a_number_from_a_program_is_never_in_doubt_but_its_text_may_be():
    def limited(limit):
        given = data(FINE)
        given["playbooks"]["seller"]["positions"]["price"] = {"prefer": limit, "min": limit}
        return given

    assert comity.negotiate(limited(3.125)).terms["price"] == "3.125"
    assert comity.negotiate(limited(Decimal("3.500"))).terms["price"] == "3.5"
    with pytest.raises(comity.BadInput, match="is ambiguous"):
        comity.load(limited("3.500"))


def test_the_refusal_of_a_join_is_fit_for_a_log():
    playbook = comity.Playbook(positions={"price": {"prefer": "4000", "min": "3.275"}})
    with pytest.raises(comity.BadInput, match=r"3275 or 3\.2750") as refusal:
        require_clear_playbook(comity.load_deal(data()), playbook)
    assert refusal.value.sealed.startswith("positions.price.min: is ambiguous")
    assert "275" not in refusal.value.sealed


@pytest.mark.parametrize("product", ["1.500 * price", "price*1.500", "price * (-1.500)"])
def test_a_factor_that_could_be_thousands_is_refused_in_any_requirement(product):
    given = data() | {"require": [f"{product} <= 30000"]}
    given["playbooks"]["buyer"]["require"] = [{"if": "price > 0", "then": f"{product} <= 30000"}]
    lines = errors(given)
    assert [line.partition(":")[0] for line in lines] == [
        *("require.0", "playbooks.buyer.require.0.then")
    ]
    assert all("write it like 1500 or 1.5" in line for line in lines)


def test_a_rate_and_an_option_that_looks_like_a_product_are_clear():
    clauses = [{"id": "n", "min": 0, "max": 9}, {"id": "lot", "options": ["2 * 1.500", "none"]}]
    require = ["1.125 * n + n * 0.250 + 1.50 * n <= 20", "lot != '2 * 1.500'"]
    deal = comity.load_deal({"parties": ["a", "b"], "clauses": clauses, "require": require})
    assert deal.require == require


def test_an_offer_is_refused_only_in_a_spelling_that_no_query_has():
    deal = comity.load_deal(data(FINE))
    with pytest.raises(comity.BadInput, match=r"offers\.price: '3\.500' is ambiguous"):
        require_clear_offers(deal, {"price": ("3.125", "3.500")})


@pytest.mark.parametrize(
    "twin", ["Net\xa030-day", "Net  30-day", "Net 30-day\u200b", "Net 30\u2011day", "Net\t30-day"]
)
def test_ids_that_look_the_same_are_refused(twin):
    ids = ["Net 30-day", twin]
    clauses = [{"id": id, "options": ids} for id in ids]
    lines = errors({"parties": ids, "clauses": clauses}, comity.load_deal)
    assert all("looks the same as" in line for line in lines)
    assert [line.partition(":")[0] for line in lines] == [
        *("parties.1", "clauses.1", "clauses.0.options.1", "clauses.1.options.1")
    ]


def test_ids_that_a_reader_can_tell_apart_are_kept():
    ids = ["m²", "m2", "Net\xa030", "Net30", "Net-30", "é", "e"]
    deal = comity.load_deal({"parties": ["a", "b"], "clauses": [{"id": "c", "options": ids}]})
    assert [option.id for option in deal.clauses[0].options] == ids


def test_a_log_that_holds_what_is_now_refused_still_verifies(tmp_path):
    given = data(PRICE, "prefer: 4000, min: 3.500", "prefer: 900, max: 3000")
    given["clauses"].append({"id": "pay", "options": ["Net 30", "Net\xa030"]})
    for playbook in given["playbooks"].values():
        playbook["positions"]["pay"] = "Net\xa030"
    as_once_accepted = Scenario.model_validate(given)
    as_once_accepted.mark_checked()
    outcome = comity.negotiate(as_once_accepted, log=tmp_path / "log.jsonl")
    assert outcome.terms["pay"] == "Net\xa030"
    assert "3.500" in (tmp_path / "log.jsonl").read_text("utf-8")
    assert comity.replay(tmp_path / "log.jsonl").ok


@pytest.mark.parametrize("day", ["1 Sep 2027", "01-Sep-27", "1. März 2027", "September 1, 2027"])
def test_a_date_with_its_month_in_words_is_told_how_to_write_a_date(tmp_path, day):
    [error] = errors(saved(tmp_path, scenario(f"min: 2027-01-01, max: '{day}'")))
    assert error.endswith("is not a date; write the year, month and day, like 2027-04-01")
