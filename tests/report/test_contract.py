import html
import json
import re
from hashlib import sha256
from pathlib import Path

import docx
import pytest
from click.testing import CliRunner

import comity
from comity.cli.main import main
from comity.consent.keys import new_key
from comity.report.contract import contract_page
from comity_engine import canonical, thumbprint
from tests.consent.certificates import SEALED, closing, saved

EXAMPLES = Path(__file__).parents[2] / "examples"
KEY = new_key()
both_formats = pytest.mark.parametrize("name", ["c.docx", "c.html"])


def command(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def text_of(path):
    if path.suffix == ".html":
        return html.unescape(re.sub(r"<[^>]*>", "", path.read_text().partition("<body>")[2]))
    word = docx.Document(path)
    cells = [cell for table in word.tables for row in table.rows for cell in row.cells]
    parts = [*word.paragraphs, *cells, *word.sections[0].footer.paragraphs]
    return "\n".join(each.text for each in parts)


@pytest.fixture(scope="module")
def certificate():
    return closing({"buyer": KEY}, ["vendor"])["certificate"]


@both_formats
def test_a_contract_has_the_wording_and_the_consent_and_nothing_sealed(certificate, tmp_path, name):
    result = command("contract", saved(tmp_path, certificate), "--out", tmp_path / name)

    assert result.exit_code == 0
    text = text_of(tmp_path / name)
    for expected in [
        "Licences für 東京",
        "The Customer pays 3,750.0 EUR from 2027-04-01.\nNo <b>tax</b> & no \\x07 fee.",
        "Agreed: 2027-04-01",
        thumbprint(KEY),
        "Accepted these terms with the ticket from its invitation. No signature.",
        "order: PO-7",
        sha256(canonical(certificate["document"])).hexdigest(),
    ]:
        assert expected in text
    assert "ehearsal" not in text
    assert [each for each in SEALED if each in text + json.dumps(certificate)] == []


def test_the_word_file_has_styles_and_page_numbers_and_no_author(certificate, tmp_path):
    command("contract", saved(tmp_path, certificate), "--out", tmp_path / "c.docx")

    word = docx.Document(tmp_path / "c.docx")
    headings = [each.text for each in word.paragraphs if each.style.name == "Heading 2"]
    assert headings == ["1.\tPrice", "2.\tstart"]
    assert (word.core_properties.author, word.core_properties.comments) == ("", "")
    assert word.sections[0].footer._element.xpath(".//@w:instr") == ["PAGE", "NUMPAGES"]


async def test_the_page_is_styled_and_asks_for_nothing(certificate, page, tmp_path):
    (path := tmp_path / "c.html").write_text(contract_page(comity.Certificate(**certificate)))
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    await page.goto(path.as_uri())

    assert requests == [path.as_uri()]
    assert await page.locator("script, b").count() == 0
    assert "2027-04-01.\nNo <b>tax</b>" in await page.locator(".clause").first.inner_text()


def test_a_signature_that_does_not_hold_means_no_contract(certificate, tmp_path):
    forged = certificate | {"document": certificate["document"] | {"draft": 2}}
    result = command("contract", path := saved(tmp_path, forged), "--out", tmp_path / "c.docx")

    assert result.exit_code == 4
    assert list(tmp_path.iterdir()) == [path]
    with pytest.raises(comity.BadInput, match=r"consent\.buyer\.signature: does not hold"):
        contract_page(comity.Certificate(**forged))


@both_formats
def test_a_run_in_process_is_a_rehearsal_even_with_signatures(tmp_path, name):
    options = "--set", "signatures=true", "--contract", tmp_path / name
    assert command("run", EXAMPLES / "saas-renewal.yaml", *options).exit_code == 0

    text = text_of(tmp_path / name)
    assert "no party has consented" in text
    assert "Signed" not in text


def test_a_rehearsal_names_the_opening_of_its_log(tmp_path):
    options = "--log", tmp_path / "log", "--contract", tmp_path / "c.html"
    command("run", EXAMPLES / "software-order.yaml", *options)

    assert comity.replay(tmp_path / "log").first.story.opening in text_of(tmp_path / "c.html")


@pytest.mark.parametrize(
    ("scenario", "name", "status", "cause"),
    [
        ("red-lines.yaml", "c.docx", 3, "there is no deal"),
        ("saas-renewal.yaml", "c.pdf", 2, ".docx or .html"),
        ("saas-renewal.yaml", "none/c.html", 2, "cannot be written"),
        ("batch.jsonl", "c.html", 2, "is a batch"),
    ],
)
def test_a_run_that_cannot_give_a_contract_says_why(tmp_path, scenario, name, status, cause):
    result = command("run", EXAMPLES / scenario, "--contract", tmp_path / name)

    assert (result.exit_code, list(tmp_path.iterdir())) == (status, [])
    assert cause in result.stderr
