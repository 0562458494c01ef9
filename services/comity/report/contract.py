"""The neutral contract that a certificate stands for, as a page or for Word."""

from base64 import b64encode
from hashlib import sha256

from markupsafe import Markup

from comity.report.contract_content import contract_of
from comity.report.pages import environment
from comity_contracts.certificate import Certificate


def contract_page(certificate: Certificate, winner: str | None = None) -> str:
    """Whole in itself: its own policy lets it load nothing and run nothing. Raises `BadInput`."""
    contract, jinja = contract_of(certificate, winner), environment()
    style = jinja.get_template("contract.css").render(contract=contract)
    style_hash = b64encode(sha256(style.encode()).digest()).decode()
    page = jinja.get_template("contract.html")
    return page.render(contract=contract, style=Markup(style), style_hash=style_hash)


def contract_docx(certificate: Certificate, winner: str | None = None) -> bytes:
    """Raises `BadInput`."""
    from comity.report.contract_word import as_docx  # python-docx is slow to import

    return as_docx(contract_of(certificate, winner))
