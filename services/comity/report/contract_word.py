"""A contract as a Word document. All of its looks are in styles, for a firm to swap for its own."""

from datetime import UTC, datetime
from io import BytesIO
from unicodedata import bidirectional

import docx
from docx.document import Document
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH, WD_TAB_ALIGNMENT
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Emu, Mm, Pt, RGBColor
from docx.styles.style import ParagraphStyle
from docx.text.paragraph import Paragraph

from comity.report.contract_content import Cell, Contract, Table

_PAGE_WIDTH, _PAGE_HEIGHT, _MARGIN, _INDENT = Mm(210), Mm(297), Mm(25), Mm(12)
_TEXT_WIDTH = Emu(_PAGE_WIDTH - 2 * _MARGIN)
_MAX_PROPERTY_CHARACTERS = 255
_STYLES = {
    # Size, bold, and the space before and after, in points.
    "Normal": (11, False, 0, 4),
    "Title": (20, True, 0, 6),
    "Date": (11, False, 0, 16),
    "Warning": (11, True, 12, 12),
    "Heading 1": (12, True, 20, 6),
    "Heading 2": (11, True, 10, 3),
    "Clause Text": (11, False, 0, 4),
    "Table Heading": (10, True, 3, 3),
    "Table Text": (10, False, 3, 3),
    "Thumbprint": (8.5, False, 0, 3),
    "Note": (9.5, False, 6, 0),
    "Footer": (8, False, 0, 0),
}


def as_docx(contract: Contract) -> bytes:
    word = _Writer()
    word.paragraph("Title", contract.title)
    if contract.date:
        word.paragraph("Date", contract.date)
    if contract.warning:
        word.paragraph("Warning", contract.warning)
    word.paragraphs("Normal", contract.introduction)
    word.paragraph("Heading 1", "Parties")
    word.table(contract.parties)
    word.paragraph("Heading 1", "Terms")
    for number, clause in enumerate(contract.clauses, 1):
        word.paragraph("Heading 2", f"{number}.\t{clause.label}")
        word.paragraphs("Clause Text", clause.paragraphs, keep_last_with_next=True)
        word.paragraph("Clause Text", "Agreed: ").add_run(clause.term).bold = True
    word.paragraph("Heading 1", "Consent")
    if contract.consent:
        word.table(contract.consent)
    word.paragraphs("Note", contract.consent_notes)
    word.paragraph("Heading 1", "Record")
    word.table(contract.record)
    word.paragraph("Note", contract.record_note)
    return word.finish(contract.title, contract.footer)


class _Writer:
    """Writes before a last, empty paragraph: `add_paragraph` would search the whole body."""

    def __init__(self) -> None:
        self._document = document = docx.Document()
        page = document.sections[0]
        page.page_width, page.page_height = _PAGE_WIDTH, _PAGE_HEIGHT
        page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = _MARGIN
        self._style_ids = {name: style.style_id for name, style in _styles(document).items()}
        self._end = document.add_paragraph()

    def paragraph(self, style: str, text: str) -> Paragraph:
        return self._fill(self._end.insert_paragraph_before(), style, text)

    def paragraphs(
        self, style: str, texts: list[str], *, keep_last_with_next: bool = False
    ) -> None:
        written = [self.paragraph(style, text) for text in texts]
        if written and keep_last_with_next:
            written[-1].paragraph_format.keep_with_next = True

    def table(self, content: Table) -> None:
        table = self._document.add_table(0, len(content.widths), "Table Grid")
        self._end._p.addprevious(table._tbl)
        table.autofit = False
        for column, percent in zip(table.columns, content.widths, strict=True):
            column.width = Emu(_TEXT_WIDTH * percent // 100)
        headings = list(map(Cell, content.headings))
        for cells in filter(None, [headings, *content.rows]):
            row, is_heading = table.add_row(), cells is headings
            row._tr.get_or_add_trPr().append(OxmlElement("w:cantSplit"))
            if is_heading:
                row._tr.trPr.append(OxmlElement("w:tblHeader"))
            for cell, (text, code) in zip(row.cells, cells, strict=True):
                style = "Table Heading" if is_heading else "Table Text"
                self._fill(cell.paragraphs[0], style, text)
                if code:
                    self._fill(cell.add_paragraph(), "Thumbprint", code)

    def finish(self, title: str, footer: str) -> bytes:
        document, file = self._document, BytesIO()
        document.element.body.remove(self._end._p)
        line = self._fill(document.sections[0].footer.paragraphs[0], "Footer", f"{footer}\tPage ")
        _add_field(line, "PAGE")
        line.add_run(" of ")
        _add_field(line, "NUMPAGES")
        _replace_template_properties(document, title)
        document.save(file)
        return file.getvalue()

    def _fill(self, paragraph: Paragraph, style: str, text: str) -> Paragraph:
        paragraph._p.style = self._style_ids[style]  # by name, each would search all styles
        run = paragraph.add_run(text)
        if style in ("Normal", "Clause Text") and _is_right_to_left(text):
            paragraph._p.get_or_add_pPr().append(OxmlElement("w:bidi"))
            run.font.rtl = True
        return paragraph


def _styles(document: Document) -> dict[str, ParagraphStyle]:
    styles: dict[str, ParagraphStyle] = {}
    for name, (size, is_bold, before, after) in _STYLES.items():
        if name not in document.styles:
            added = document.styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
            added.base_style = styles["Normal"]
        styles[name] = style = document.styles[name]
        for looks in style.element.xpath("w:rPr | w:pPr/w:pBdr | w:pPr/w:tabs"):
            looks.getparent().remove(looks)  # the template's blue, and its theme's fonts
        font, layout = style.font, style.paragraph_format
        font.name, font.size, font.bold = "Times New Roman", Pt(size), is_bold
        font.color.rgb = RGBColor(0, 0, 0)
        layout.space_before, layout.space_after, layout.line_spacing = Pt(before), Pt(after), 1.15
    for name in "Title", "Date", "Warning":
        styles[name].paragraph_format.alignment = WD_ALIGN_PARAGRAPH.CENTER
    for name in "Heading 2", "Clause Text":
        styles[name].paragraph_format.left_indent = _INDENT
    styles["Thumbprint"].font.name = "Courier New"
    styles["Heading 1"].font.all_caps = True
    styles["Heading 2"].paragraph_format.first_line_indent = -_INDENT
    styles["Table Heading"].paragraph_format.keep_with_next = True
    styles["Footer"].paragraph_format.tab_stops.add_tab_stop(_TEXT_WIDTH, WD_TAB_ALIGNMENT.RIGHT)
    return styles


def _add_field(paragraph: Paragraph, instruction: str) -> None:
    field = OxmlElement("w:fldSimple", {qn("w:instr"): instruction})
    field.append(paragraph.add_run("1")._r)
    paragraph._p.append(field)


def _replace_template_properties(document: Document, title: str) -> None:
    """The template has an author, a date, a thumbnail and an old Word's compatibility mode."""
    properties, links = document.core_properties, document.part.package.rels
    properties.title = title[:_MAX_PROPERTY_CHARACTERS]
    properties.author = properties.comments = ""
    properties.created = properties.modified = datetime.now(UTC)
    for id in [id for id, link in links.items() if link.reltype == RELATIONSHIP_TYPE.THUMBNAIL]:
        del links[id]
    for mode in document.settings.element.xpath(".//w:compatSetting[@w:name='compatibilityMode']"):
        mode.set(qn("w:val"), "15")


def _is_right_to_left(text: str) -> bool:
    """By its first letter, as a browser decides."""
    directions = (each for each in map(bidirectional, text) if each in ("L", "R", "AL"))
    return next(directions, "L") != "L"
