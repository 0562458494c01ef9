"""Sheets as people save them: each is read as the clean one is, or refused with the cause."""

import subprocess
import sys
from datetime import date
from io import BytesIO
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import pytest
from openpyxl import Workbook
from xlsxwriter import Workbook as Writer

from comity.errors import BadInput
from comity.files.load import load_deal, load_playbook
from comity.gateway.campaigns import read_sheet
from comity.gateway.campaigns.limits import MAX_ROWS, MAX_SHEET_BYTES

DEAL = {
    "parties": ["buyer", "supplier"],
    "clauses": [
        {"id": "price", "min": 1000, "max": 2000, "step": "0.5", "unit": "EUR"},
        {"id": "rebate", "min": 0, "max": 10, "step": "0.125", "unit": "%"},
        {"id": "start", "min": "2027-03-01", "max": "2027-09-01"},
        {"id": "support", "options": ["none", "basic", "premium"]},
    ],
}
POSITIONS = {"price": 1100, "rebate": 10, "start": "2027-04-01", "support": "premium"}
CLEAN = "name,buyer.price.max,buyer.start.max,notes\nMüller,1250.5,2027-06-15,late\nbolt,,,\n"
ROWS = [
    ["name", "buyer.price.max", "buyer.start.max", "notes"],
    ["Müller", 1250.5, date(2027, 6, 15), "late"],
    ["bolt"],
]
READ = [("Müller", {"price": {"max": "1250.5"}, "start": {"max": "2027-06-15"}}), ("bolt", {})]


def sheet_of(data, **deal_fields):
    deal = load_deal(DEAL | deal_fields)
    data = data.encode() if isinstance(data, str) else data
    return read_sheet(data, "sheet", deal, "buyer", load_playbook({"positions": POSITIONS}, deal))


def read(data):
    return [(row.name, row.overrides.positions) for row in sheet_of(data)]


def refusal(data, **deal_fields):
    with pytest.raises(BadInput) as refused:
        sheet_of(data, **deal_fields)
    return str(refused.value)


def workbook(change=lambda sheet: None, rows=ROWS):
    book = Workbook()
    for row in rows:
        book.active.append(row)
    change(book.active)
    book.save(file := BytesIO())
    return file.getvalue()


def with_formula(**saved):
    with Writer(file := BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["name", "buyer.price.max"])
        sheet.write(1, 0, "acme")
        sheet.write_formula(1, 1, "=1000+250", **saved)
    return file.getvalue()


def with_part(data, change):
    with ZipFile(BytesIO(data)) as old, ZipFile(file := BytesIO(), "w", ZIP_DEFLATED) as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if "sheet1" in name else old.read(name))
    return file.getvalue()


SAME = {
    "clean": CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace("1250.5", "1250,5"),
    "tabs": CLEAN.replace(",", "\t"),
    "thousands by points": CLEAN.replace(",", ";").replace("1250.5", "1.250,50 €"),
    "thousands by commas": CLEAN.replace("1250.5", '"1,250.50"'),
    "thousands by spaces": CLEAN.replace("1250.5", "1\u202f250.5 EUR"),
    "a title": "Suppliers; 2027, draft\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\r\n,,,\r\n\r\n"),
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "a short row": CLEAN.replace("bolt,,,", "bolt"),
    "sep=": "sep=:\n" + CLEAN.replace(",", ":"),
    "a byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": ("sep=\t\n" + CLEAN.replace(",", "\t")).encode("utf-16"),
    "capitals and spaces": CLEAN.replace("name,buyer.price.max", " Name , Buyer.Price.Max"),
    "accents apart": CLEAN.replace("ü", "u\u0308\u200b"),
    "the day first": CLEAN.replace("2027-06-15", "15.06.2027"),
    "the month first": CLEAN.replace("2027-06-15", "6/15/2027 0:00"),
    "the month's name": CLEAN.replace("2027-06-15", '"June 15, 2027"'),
    "a workbook": workbook(),
    "a workbook with a title": workbook(lambda s: s.merge_cells("A1:D1"), [["Title"], [], *ROWS]),
    "another worksheet": workbook(lambda s: s.parent.create_sheet("Help", 0).append(["Read me"])),
    "a wrong size": with_part(workbook(), lambda xml: xml.replace(b"A1:D3", b"A1:A2")),
    "a formula among the notes": workbook(lambda s: s.cell(2, 4, "=1+1")),
}


@pytest.mark.parametrize("way", SAME)
def test_a_sheet_is_read_as_the_clean_one_is(way):
    assert read(SAME[way]) == READ


def hide_row(sheet):
    sheet.row_dimensions[3].hidden = True


def as_percent(sheet):
    sheet["B2"].number_format = "0.0%"


REFUSED = {
    "sheet:2: is not UTF-8 text": CLEAN.encode("cp1252"),
    "row 2, column B: buyer.price.max: '1.250' is ambiguous": CLEAN.replace("1250.5", "1.250"),
    "'1,250' is ambiguous": CLEAN.replace("1250.5", '"1,250"'),
    "not the clause's unit": CLEAN.replace("1250.5", "$1250"),
    "row 2, column E: is past the last heading": "name,buyer.price.max,a,b\nacme,1250,5,,\n",
    "row 2, column A: holds the whole row": "name,buyer.price.max\nacme;1250\n",
    "write 2027-05-06 or 2027-06-05": CLEAN.replace("2027-06-15", "05/06/2027"),
    "'15/06/27' has no year of four digits": CLEAN.replace("2027-06-15", "15/06/27"),
    "row 2: has a stray quotation mark": CLEAN.replace("late", '"late'),
    "row 4, column A: name: 'BOLT' is also the name in row 3": CLEAN + "BOLT,,,\n",
    "row 4, column A: name: is empty": CLEAN + ",1300,,\n",
    "row of totals": CLEAN + "Total,1250.5,,\n",
    "printable": CLEAN.replace("bolt", "\x1b[31mbolt"),
    "is also the heading of column B": "name,price.max,Price.Max\nacme,1500,1600\n",
    "no column with the heading `name`": CLEAN.replace("name", "supplier"),
    "no rows": "name\n",
    "row 2, column B: price.max: does not fit the playbook": "name,price.max\nacme,1050\n",
    "row 2, column B: buyer.walk_away: '140' must be at": "name,buyer.walk_away\nacme,140\n",
    "is the error of a formula": workbook(lambda s: s.cell(2, 2, "#N/A")),
    "row 2, column B: buyer.price.max: '=…' is a formula": workbook(lambda s: s.cell(2, 2, "=1")),
    "no saved value": with_formula(),
    "row 2, column B: buyer.price.max: is merged": workbook(lambda s: s.merge_cells("B2:B3")),
    "row 1, column B: '=…' is a formula": workbook(lambda s: s.cell(1, 2, "=Z1")),
    "row 1, column B: buyer.price.max: is merged": workbook(lambda s: s.merge_cells("B1:C1")),
    "row 3: is hidden": workbook(hide_row),
    "is a percentage": workbook(as_percent),
    "several worksheets ('Sheet', 'Sheet Copy')": workbook(lambda s: s.parent.copy_worksheet(s)),
    "is damaged": workbook()[:-200],
    "is an XLS file": b"\xd0\xcf\x11\xe0" + bytes(100),
    "row 2: has more columns than the limit": workbook(lambda s: s.cell(2, 16_000, "far")),
    "has more characters than the limit": CLEAN.replace("late", "x" * 40_000),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_sheet_that_could_be_misread_is_refused_with_the_cause(cause):
    assert cause in refusal(REFUSED[cause])


@pytest.mark.parametrize(
    "heading",
    [
        *["buyer.price.mx", "byer.price.max", "Buyer price max", "max price", "price_min", "price"],
        *["supplier.price.min", "walk_away", "buyer.walkaway", "support.min", "buyer.require"],
        *["buyer.prize.max", "buyer.cost.max", "cost.max", "buyer.red_line"],
    ],
)
def test_a_heading_under_which_a_red_line_may_stand_is_refused(heading):
    assert f"row 1, column B: '{heading}' is nearly" in refusal(f"name,{heading}\nacme,1\n")


@pytest.mark.parametrize(
    "heading",
    [
        *["max fee", "Max. (EUR)", "Maximum", "Limit", "Red line", "fee ceiling", "Target fee"],
        *["latest start", "start no later than"],
    ],
)
def test_a_limit_in_other_words_or_for_part_of_a_clauses_name_is_not_taken_for_notes(heading):
    clauses = [*DEAL["clauses"], {"id": "setup_fee", "min": 0, "max": 9}]
    deal = load_deal(DEAL | {"clauses": clauses})
    playbook = load_playbook({"positions": POSITIONS | {"setup_fee": 0}}, deal)
    with pytest.raises(BadInput, match="is nearly"):
        read_sheet(f"name,{heading}\nacme,1\n".encode(), "sheet", deal, "buyer", playbook)


def test_other_headings_are_private_and_their_cells_are_kept():
    cells = {"buyer": "Kim", "spend": "007", "status": "1.250", "price history": "=A1"}
    cells |= {"credit limit": "high", "latest audit": "passed"}
    [row] = sheet_of(f"name,{','.join(cells)}\nacme,{','.join(cells.values())}\n")
    assert (row.filled_cells(), row.overrides.positions) == (cells, {})


def test_every_fault_is_named_at_once():
    faults = refusal("name,price.now,start.now\nacme,x,y\nbolt,1200,\ncora,z,\n").splitlines()
    places = [line.split(": ")[1] for line in faults]
    assert places == ["row 2, column B", "row 2, column C", "row 4, column B"]


def test_percentages_and_saved_formulas_are_read_as_they_are_shown():
    shown = workbook(as_percent, [["name", "buyer.rebate.min"], ["acme", 0.035]])
    assert read(shown) == [("acme", {"rebate": {"min": "3.5"}})]
    assert read("name,buyer.rebate.min\nacme,3.125\n") == [("acme", {"rebate": {"min": "3.125"}})]
    assert read(with_formula(value=1250)) == [("acme", {"price": {"max": "1250"}})]


def test_an_option_may_be_named_by_its_label_unless_two_have_it():
    labels = {"none": "Other", "basic": "Other", "premium": "Gold, all week"}
    support = {"id": "support", "options": [{"id": id, "label": x} for id, x in labels.items()]}
    clauses = [*DEAL["clauses"][:3], support]
    headings = "name;buyer.support.prefer;buyer.support.acceptable\n"

    [row] = sheet_of(f"{headings}acme;gold, all week;Gold, all week\n", clauses=clauses)
    assert row.overrides.positions["support"] == {"prefer": "premium", "acceptable": ["premium"]}
    assert "'Other' is not a known option" in refusal(f"{headings}acme;Other;\n", clauses=clauses)


def test_ranges_lists_and_scores_fit_in_a_cell():
    headings = "name,buyer.price.prefer,buyer.support.acceptable,buyer.support.scores"
    row = "acme,1100 to 1200,basic; premium,none: 0; basic: 40; premium: 100"
    [(_, positions)] = read(f"{headings}\n{row}\n")
    assert positions["price"] == {"prefer": ["1100", "1200"]}
    assert positions["support"] == {
        "acceptable": ["basic", "premium"],
        "scores": {"none": "0", "basic": "40", "premium": "100"},
    }


def test_a_sheet_past_a_limit_is_refused_before_its_rows_are_checked(monkeypatch):
    assert "larger than the limit of 32 MiB" in refusal(bytes(MAX_SHEET_BYTES + 1))
    assert "more rows than the limit" in refusal("name\n" + "same\n" * (MAX_ROWS + 1))
    monkeypatch.setattr("comity.gateway.campaigns.xlsx_reader.MAX_UNPACKED_BYTES", 2**20)
    padded = with_part(workbook(), lambda xml: xml + b" " * 2**20)
    assert "unpacks to more than the limit of 1 MiB" in refusal(padded)


def test_deadlines_suit_people_unless_the_deal_sets_them():
    usual = sheet_of(CLEAN).template.deal.settings
    assert (usual.join_timeout, usual.round_timeout) == (30 * 86_400, 3 * 86_400)
    hurried = sheet_of(CLEAN, settings={"join_timeout": 300})
    assert hurried.template.deal.settings.join_timeout == 300
    assert "less than a day" in hurried.notes[0]


def test_a_deal_that_needs_signatures_is_refused():
    assert "signatures: cannot be true" in refusal(CLEAN, settings={"signatures": True})


def test_other_commands_load_no_library_for_sheets():
    deal = Path(__file__).parents[3] / "examples" / "saas-renewal.yaml"
    command = [sys.executable, "-X", "importtime", "-m", "comity", "run", deal]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "comity_engine" in imports
    assert not [name for name in ("openpyxl", "xlsxwriter", "campaigns") if name in imports]
