"""The page in a real browser, with the network off."""

import json

import pytest

from comity.report import components, operator_view, stylesheet
from tests.report.stories import cut_short, order, renewal, told
from tests.rig.deals import reference_scenario

MARKUP = (
    "</title></style></svg>\"'><img src=x onerror=alert(1)><script>alert(1)</script>{{7*7}}=1+1"
)
BLOCKED = renewal(vendor={"price": {"prefer": 116, "min": 114}})


async def visit(page, path):
    """Gives what the page asked for, besides itself."""
    asked = []
    await page.context.set_offline(True)
    page.on("request", lambda request: asked.append(request.url))
    await page.goto(path.as_uri())
    return [url for url in asked if url != path.as_uri()]


async def test_the_page_opens_offline_with_its_terms_reasons_and_charts(page, written):
    assert await visit(page, written(told(renewal()))) == []
    assert "Confidential" in await page.locator("main > :first-child").inner_text()
    assert await page.locator(".terms h3").all_inner_texts() == [
        "1. Price: 110 EUR per seat",
        "2. Liability: Two years of fees",
        "3. law: England",
    ]
    price = page.locator(".clause").first
    assert "were firmer" in await price.locator(".rounds tbody tr").first.inner_text()

    # The vendor's offer starts as its preference, 116 to 120, and grows by 8 of the 41 points.
    lane = price.get_by_role("img", name="Prefers 116 to 120")
    whole = await lane.bounding_box()
    for part, low, points in ("rect.own", 116, 5), ("rect:not([class])", 108, 8):
        drawn = await lane.locator(part).bounding_box()
        assert (drawn["x"] - whole["x"]) / whole["width"] == pytest.approx(
            (low - 80) / 41, abs=0.01
        )
        assert drawn["width"] / whole["width"] == pytest.approx(points / 41, abs=0.01)
    assert await lane.locator("text").all_text_contents() == ["1"]


def with_markup_everywhere(scenario):
    text = json.dumps(scenario)
    for word in "buyer", "price", "England", "SaaS renewal", "Two years of fees", "EUR per seat":
        text = text.replace(f'"{word}"', json.dumps(word + MARKUP))
    marked = json.loads(text)
    marked["description"] = MARKUP
    for clause in marked["clauses"]:
        clause.update(text=MARKUP, description=MARKUP)
        clause.pop("label", None)
    marked["clauses"][0]["text"] += " {law}"
    marked["require"] = [f"`price{MARKUP}` <= 110"]
    return marked


@pytest.mark.parametrize("party", [None, "buyer" + MARKUP], ids=["operator", "party"])
async def test_markup_in_any_title_label_or_id_stays_text(page, written, party):
    agreed, blocked = (
        told(with_markup_everywhere(each), id=MARKUP) for each in (renewal(), BLOCKED)
    )
    for stories in [agreed, blocked, cut_short(agreed, 3)], [agreed] * 6, [agreed]:
        assert await visit(page, written(*stories, party=party, note=MARKUP)) == []
        assert await page.locator("img, script, [onerror], [style]").count() == 0
        assert "buyer" + MARKUP in await page.inner_text("main")
    assert await page.inner_text("h1") == "SaaS renewal" + MARKUP
    assert (await page.title()).startswith("SaaS renewal</title>")


async def test_nothing_sticks_out_of_a_phones_width(page, written):
    unbroken = renewal() | {"title": "W" * 200}
    unbroken["clauses"][1]["options"][1]["label"] = "M" * 100
    stories = [told(each, id="x" * 200) for each in (unbroken, BLOCKED, order())]
    await page.set_viewport_size({"width": 360, "height": 740})
    await visit(page, written(*stories, told(reference_scenario(1, parties=12, clauses=2))))
    await page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
    assert await page.evaluate("document.documentElement.scrollWidth") == 360


async def test_in_print_the_terms_stand_alone_and_folded_rounds_are_spelled_out(page, written):
    await visit(page, written(told(reference_scenario(1, parties=12, clauses=2))))
    folded = page.locator("details:not([open]) table").first
    assert not await folded.evaluate("table => table.checkVisibility()")
    await page.emulate_media(media="print")
    assert await folded.evaluate("table => table.checkVisibility()")
    account = page.locator("section:has(.terms) + *")
    assert await account.evaluate("next => getComputedStyle(next).breakBefore") == "page"


async def test_a_component_stands_alone_under_a_strict_policy(page, tmp_path):
    view = operator_view(told(renewal()))
    (tmp_path / "report.css").write_text(stylesheet())
    (tmp_path / "part.html").write_text(
        "<!doctype html><meta charset=utf-8>"
        '<meta http-equiv="Content-Security-Policy" '
        "content=\"default-src 'none'; style-src file:\">"
        f"<link rel=stylesheet href=report.css><div class=comity>{components().negotiation(view)}"
    )
    await visit(page, tmp_path / "part.html")
    assert (await page.locator("td.lane svg").first.bounding_box())["height"] == 28


async def test_the_outcome_is_drawn_at_its_satisfaction_on_the_frontiers_axes(page, written):
    await visit(page, written(told(renewal())))
    mark = await page.locator(".plot .agreed circle").bounding_box()
    for along, size, anchor, satisfaction in (
        ("x", "width", "middle", 50),
        ("y", "height", "end", 42.31),
    ):
        ticks = page.locator(f".plot text[text-anchor={anchor}]")
        boxes = [await ticks.filter(has_text=str(tick)).bounding_box() for tick in (40, 80)]
        at_40, at_80, at = (box[along] + box[size] / 2 for box in (*boxes, mark))
        assert 40 + 40 * (at - at_40) / (at_80 - at_40) == pytest.approx(satisfaction, abs=0.5)


async def test_in_print_no_date_of_a_position_is_broken_across_lines(page, written):
    await page.set_viewport_size({"width": 600, "height": 800})
    await page.emulate_media(media="print")
    await visit(page, written(told(order()), party="buyer"))
    dates = page.locator(".stakes .date")
    assert await dates.all_inner_texts() == ["2027-03-01", "2027-04-01", "2027-03-01", "2027-06-30"]
    assert await dates.evaluate_all("all => all.map(d => d.getClientRects().length)") == [1] * 4
