"""The contract as a file, which appears whole or not at all."""

from os.path import realpath
from pathlib import Path
from tempfile import TemporaryDirectory

from comity.files.document import refusal, writing
from comity.report.contract import contract_docx, contract_page
from comity_contracts.certificate import Certificate
from comity_contracts.problems import visible


def require_contract_path(path: Path, apart_from: Path) -> None:
    """Finds out before any work whether the contract can be written. Raises `BadInput`."""
    name = visible(str(path))
    if path.suffix.lower() not in (".docx", ".html"):
        raise refusal(name, None, "name a contract .docx or .html; both can be printed as PDF")
    if realpath(path) == realpath(apart_from):
        raise refusal(name, None, "is the input; give the contract another name")
    with writing(str(path), is_first_try=True), _folder_beside(path):
        if path.exists() and not path.is_file():
            raise refusal(name, None, "is not a regular file")


def write_contract(certificate: Certificate, path: Path, winner: str | None = None) -> None:
    if path.suffix.lower() == ".html":
        content = contract_page(certificate, winner).encode()
    else:
        content = contract_docx(certificate, winner)
    with writing(str(path)), _folder_beside(path) as folder:
        unfinished = Path(folder, "contract")
        unfinished.write_bytes(content)
        unfinished.replace(realpath(path))


def _folder_beside(path: Path) -> TemporaryDirectory[str]:
    return TemporaryDirectory(prefix=".comity-", dir=Path(realpath(path)).parent)
