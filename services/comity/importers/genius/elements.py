"""A Genius file as a tree of elements, each of which knows its line."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import count
from pathlib import Path
from xml.parsers import expat

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser

from comity.files.document import refusal
from comity.files.read import read_bytes
from comity_contracts.limits import MAX_XML_DEPTH, MAX_XML_ELEMENTS
from comity_contracts.numbers import exact_number
from comity_contracts.problems import BadInput, quoted

_ESCAPED_REFERENCE = re.compile(rb"&amp;(?=(?:amp|lt|gt|quot|apos|#[0-9]+|#x[0-9a-fA-F]+);)")
_LATE_DECLARATION = re.compile(rb"\A((?:\s|<!--[^>]*-->)++)(<\?xml\s[^>]*>)")


@dataclass(slots=True, eq=False)
class Element:
    tag: str
    attributes: dict[str, str]
    file: str
    line: int
    children: list["Element"] = field(default_factory=list)

    @property
    def source(self) -> str:
        return f"{self.file}:{self.line}"

    def fault(self, cause: str) -> BadInput:
        return refusal(self.file, self.line, cause)

    def all(self, tag: str) -> list["Element"]:
        return [child for child in self.children if child.tag == tag]

    def members(self) -> Iterator["Element"]:
        """The children, seen through the elements that only group them."""
        for child in self.children:
            if child.tag in ("utility_space", "objective"):
                yield from child.members()
            else:
                yield child

    def text(self, name: str) -> str:
        if name not in self.attributes:
            raise self.fault(f"<{self.tag}> lacks `{name}`")
        return self.attributes[name]

    def word(self, name: str, default: str = "") -> str:
        return self.attributes.get(name, default).strip().lower()

    def number(self, name: str) -> Decimal:
        text = self.text(name)
        try:
            return exact_number(text)
        except ValueError as error:
            raise self.fault(f"<{self.tag}> `{name}`: {quoted(text)} {error}") from None


def read_elements(path: Path) -> Element:
    """The file's root. Raises `BadInput`."""
    content, name = read_bytes(path)
    document = Element("", {}, name, 1)
    _parse(_mended(content), document)
    return document.children[0]


def _mended(content: bytes) -> bytes:
    """Genius's own parser allows a bare `&`, and comments before the declaration. XML does not."""
    if b"\0" in content:  # UTF-16, where these bytes may be half of another character
        return content
    content = _ESCAPED_REFERENCE.sub(b"&", content.replace(b"&", b"&amp;"))
    return _LATE_DECLARATION.sub(rb"\2\1", content)


def _parse(content: bytes, document: Element) -> None:
    parser = DefusedXMLParser(forbid_dtd=True).parser
    open_elements = [document]
    counter = count(1)

    def start(tag: str, attributes: dict[str, str]) -> None:
        element = Element(tag.lower(), attributes, document.file, parser.CurrentLineNumber)
        if len(open_elements) > MAX_XML_DEPTH:
            raise element.fault(f"elements are nested more than {MAX_XML_DEPTH} deep")
        if next(counter) > MAX_XML_ELEMENTS:
            raise element.fault(f"has more elements than the limit of {MAX_XML_ELEMENTS:,}")
        open_elements[-1].children.append(element)
        open_elements.append(element)

    parser.ordered_attributes = False
    parser.StartElementHandler = start
    parser.EndElementHandler = lambda tag: open_elements.pop()
    parser.CharacterDataHandler = parser.DefaultHandlerExpand = None
    try:
        parser.Parse(content, True)
    except BadInput:
        raise
    except DefusedXmlException:
        cause = "has a <!DOCTYPE>, which could declare entities; Genius needs none, so remove it"
    except expat.ExpatError as error:
        cause = _syntax_cause(error, content[parser.ErrorByteIndex :][:1])
    except (LookupError, ValueError):
        cause = "declares an encoding that cannot be read; save the file as UTF-8"
    else:
        return
    document.line = parser.CurrentLineNumber
    raise document.fault(cause)


def _syntax_cause(error: expat.ExpatError, at_fault: bytes) -> str:
    cause = f"is not valid XML at column {error.offset + 1}"
    if not at_fault.isascii():
        return f"{cause}: a character there is not UTF-8 or is out of place; save the file as UTF-8"
    return f"{cause}: {expat.ErrorString(error.code)}"
