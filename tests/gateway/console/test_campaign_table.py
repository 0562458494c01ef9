"""A campaign's table, with no broker and no browser."""

from datetime import date
from decimal import Decimal

import pytest

from comity.files.load import load_deal
from comity.gateway.console.campaign_table import Asked, CampaignTable

DEAL = {
    "parties": ["buyer", "vendor"],
    "clauses": [{"id": "price", "min": 1, "max": 2000, "step": 0.5}],
}
HEADINGS = ["name", "spend", "since", "negotiation", "status", "reason", "decline_reason"]


def row(number, price=None):
    status, satisfaction = ("agreed", Decimal(50)) if price else ("open", None)
    own = [f"Émile {number}", str(number), date(2020, 1, 1)]
    return [*own, f"c-777{number}", status, None, None, price and Decimal(price), satisfaction]


@pytest.fixture
def table():
    table = CampaignTable(load_deal(DEAL), [*HEADINGS, "price", "satisfaction"])
    table.put(map(row, range(1, 121)))
    table.put([row(7, "1000"), row(3, "99.5")])
    return table


def names(table, **asked):
    return [each.name.split()[1] for each in table.find(Asked(**asked)).rows]


def test_a_changed_row_keeps_its_place_and_a_page_past_the_end_is_the_last(table):
    assert names(table)[:8] == list("12345678")
    found = table.find(Asked(page=10**30))
    assert (found.first, found.last, found.total) == (101, 120, 120)
    assert found.counts == {"open": 118, "agreed": 2}


def test_figures_sort_as_figures_and_empty_cells_come_last_in_either_order(table):
    assert names(table, sort=7)[:3] == ["3", "7", "1"]
    assert names(table, sort=7, order="descending")[:3] == ["7", "3", "1"]
    assert names(table, sort=1, order="descending")[:2] == ["120", "119"]
    assert "spend" in [each.label for each in table.find(Asked(sort=1)).columns]


def test_a_search_needs_every_word_in_any_case_and_takes_none_as_a_pattern(table):
    assert names(table, search="éMILE 99.5") == ["3"]
    assert names(table, search="émile", status="agreed") == ["3", "7"]
    assert names(table, search="%") == names(table, search="777") == []


def test_todays_term_is_written_like_the_agreed_one_if_the_deal_allows_it():
    headings = ["name", "price.now", *HEADINGS[3:], "price", "satisfaction"]
    table = CampaignTable(load_deal(DEAL), headings)
    table.put([now, Decimal(now), *row(1)[3:]] for now in ("1100", "2500"))
    assert [each.cells[1] for each in table.find(Asked()).rows] == ["1,100.0", "2500"]
