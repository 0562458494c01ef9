"""`comity playground` in a real browser."""

import pytest
from playwright.async_api import expect

import comity
from comity.files.overrides import with_settings
from tests.gateway.console.people import EXAMPLES, button, field, fits_a_phone, group, radio


def gist_of(scenario, *settings):
    outcome = comity.negotiate(with_settings(scenario, settings))
    figures = [f"{party} {outcome.satisfaction[party]:g}" for party in scenario.parties]
    return " · ".join(["Agreed", *figures])


async def shows(page, term, rule, stakes, satisfaction):
    await expect(page.get_by_role("region", name="Stake").locator("b")).to_have_text(stakes)
    figures = page.get_by_role("region", name="Satisfaction").locator("b")
    await expect(figures).to_have_text(satisfaction)
    await expect(page.locator(".line [aria-current] b")).to_have_text(term)
    await expect(page.locator(".reason .rule")).to_have_text(rule)


async def test_one_clause_follows_each_key_press_by_the_stake_rules_alone(page, playground):
    await page.goto(playground)
    await shows(page, "3 years", "compromise", ["0.72", "0.48"], ["79.5", "45.5"])

    # Past the six examples, the download and the buyer's two rows, to the vendor's firmness.
    for key in [*["Tab"] * 11, "ArrowLeft"]:
        await page.keyboard.press(key)
    await shows(page, "No cap", "winner", ["0.72", "0.36"], ["100", "16"])
    await expect(page.locator(".reason")).to_contain_text("Vendor is flexible")

    for key in "ArrowRight", "ArrowRight", "Shift+Tab", "ArrowLeft":
        await page.keyboard.press(key)
    await shows(page, "2 years", "balanced", ["0.72", "0.72"], ["50", "50"])
    await expect(page.locator(".line li").first.locator(".pin")).to_have_text("Vendor")
    assert await fits_a_phone(page)


@pytest.mark.parametrize("name", ["saas-renewal", "consortium"])
async def test_a_whole_deal_comes_out_as_its_file_does_under_each_policy(page, playground, name):
    scenario = comity.load(EXAMPLES / f"{name}.yaml")
    await page.goto(playground)
    await page.get_by_role("link", name=scenario.title).click()
    await expect(page.get_by_role("heading", name="The fairness pass")).to_be_visible()

    for policy in "maxmin", "pareto", "stake":
        await radio(page, policy).check()
        await expect(page.locator(".policies th.used")).to_contain_text(policy)
        await expect(page.get_by_role("status")).to_have_text(gist_of(scenario, f"policy={policy}"))
    await expect(page.locator(".rounds").first).to_be_attached()
    assert await fits_a_phone(page)

    await page.get_by_label("Bargain in rounds first").uncheck()
    await expect(page.locator(".rounds")).to_have_count(0)
    await expect(page.get_by_role("status")).to_have_text(gist_of(scenario, "max_rounds=0"))

    await page.locator(".policies a").last.click()
    await expect(page.locator(".clause").last).to_be_in_viewport()
    assert page.url.endswith(f"example={name}")


async def test_moving_red_lines_makes_room_for_a_deal_and_a_slip_is_shown_in_place(
    page, playground
):
    await page.goto(f"{playground}#/playground?example=red-lines")
    result, rent = page.locator(".result"), group(page, "Rent")
    await expect(result).to_contain_text("The limits miss by 4 EUR")

    await field(rent, "Maximum").fill("eighty")
    await expect(field(rent, "Maximum")).to_have_accessible_description(
        "'eighty' is not a number; write it like 1250.5, with no unit or separators."
    )
    await expect(page.get_by_role("status")).to_contain_text("mend the playbook of tenant")

    await field(rent, "Maximum").fill("82")
    await radio(page, "landlord").check()
    await page.get_by_role("region", name="landlord").locator("summary", has_text="Break").click()
    await page.get_by_role("checkbox", name="Never Exit after three years").uncheck()
    await expect(result.locator(".policies tbody .used")).to_contain_text(
        ["82", "Exit after three years"]
    )
    await expect(page.locator("[aria-invalid]")).to_have_count(0)

    await rent.get_by_role("slider").press("ArrowRight")
    await expect(field(rent, "First choice")).to_have_value("95")
    await expect(result.get_by_role("img", name="Prefers 95")).to_be_visible()


async def test_a_slow_answer_never_hides_a_later_choice(page, playground):
    held = []
    await page.goto(playground)
    buyer = page.get_by_role("region", name="Buyer")
    await expect(buyer).to_be_visible()
    await page.route("**/console/playground", lambda route: held.append(route), times=1)

    for option in "6 months", "3 years", "1 year":
        await radio(buyer, option).check()
    await held.pop().continue_()

    await shows(page, "1 year", "unanimous", ["0.60", "0.48"], ["95.5", "100"])


async def test_text_keeps_its_contrast_in_light_and_dark(page, playground):
    def luminance(colour):
        levels = [int(part) / 255 for part in colour[4:-1].split(",")]
        linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in levels]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2] + 0.05

    colours_of_all_text = """all => all
        .filter(e => e.checkVisibility() && [...e.childNodes].some(n => n.data?.trim()))
        .map(e => {
            let back = e;
            while (getComputedStyle(back).backgroundColor.startsWith("rgba"))
                back = back.parentElement;
            return [getComputedStyle(e).color, getComputedStyle(back).backgroundColor];
        })"""
    await page.goto(f"{playground}#/playground?example=saas-renewal")
    await expect(page.locator(".policies")).to_be_visible()
    for scheme in "light", "dark":
        await page.emulate_media(color_scheme=scheme)
        pairs = await page.locator("body *").evaluate_all(colours_of_all_text)
        levels = [[luminance(colour) for colour in pair] for pair in pairs]
        assert min(max(each) / min(each) for each in levels) >= 4.5
        is_mostly_dark_on_light = sum(ink < paper for ink, paper in levels) > len(levels) / 2
        assert is_mostly_dark_on_light == (scheme == "light")


async def test_edits_are_kept_until_a_reset_and_download_as_a_scenario(page, playground, tmp_path):
    await page.goto(f"{playground}#/playground?example=red-lines")
    maximum, status = field(group(page, "Rent"), "Maximum"), page.get_by_role("status")
    await maximum.fill("79")
    await button(page, "Add a requirement").click()
    await page.keyboard.insert_text("deposit <= 4")
    await page.get_by_role("link", name="One clause").click()
    await expect(status).to_contain_text("3 years")
    await page.go_back()
    await page.reload()
    await expect(maximum).to_have_value("79")
    await expect(page.locator(".result")).to_contain_text("The limits miss by 3 EUR")

    async with page.expect_download() as download:
        await button(page, "Download as a scenario").click()
    await (await download.value).save_as(tmp_path / "saved.yaml")
    saved = comity.load(tmp_path / "saved.yaml")
    assert saved.deal == comity.load(EXAMPLES / "red-lines.yaml").deal
    assert saved.playbooks["tenant"].positions["rent"].max == "79"
    assert [each.require for each in saved.playbooks.values()] == [["deposit <= 4"], None]

    await button(page, "Reset the example").click()
    await button(page, "Reset").click()
    await expect(maximum).to_have_value("78")


async def test_a_result_that_is_waited_for_is_marked_stale_and_can_be_asked_for_again(
    page, playground
):
    await page.clock.install()
    await page.goto(playground)
    status = page.get_by_role("status")
    await expect(status).to_contain_text("3 years")
    await page.route("**/console/playground", lambda route: None, times=1)

    await radio(page.get_by_role("region", name="Buyer"), "1 year").check()
    await expect(status).to_have_text("Out of date: working out the new result…")
    await expect(page.locator(".result")).to_have_css("opacity", "0.4")
    await page.clock.fast_forward(90_000)
    await expect(status).to_have_text("Out of date. The server did not answer in time.")
    await button(page, "Try again").click()
    await expect(status).to_contain_text("1 year")
