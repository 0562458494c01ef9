"""Signs that YAML has cut up text that is not in quotes, or has kept its curly quotes."""

import re

_MONTH = (
    r"(january|february|march|april|may|june|july|august|september|october|november|december"
    r"|(jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)\.?)"
)
_COMPANY = (
    r"(Inc|INC|Incorporated|Ltd|LTD|Limited|Corp|Co"
    r"|L\.?L\.?[CP]|L\.?P|PLC|plc|P\.C|GmbH|AG|[SN]\.A|S\.L|[BN]\.V|Jr|Sr|Esq)"
)

_SPLIT_BY_A_COMMA = [
    (rf"(?i)(\b{_MONTH}( [0-9]{{1,2}}(st|nd|rd|th)?)?|\bQ[1-4])$", r"(19|2[01])[0-9]{2}\b"),
    (
        r"(?i)\b(mon|tues|wednes|thurs|fri|satur|sun)day$",
        rf"(?i:{_MONTH} [0-9]|[0-9]\S* {_MONTH}\b)",
    ),
    (r"", rf"{_COMPANY}\. "),
    (r"", r"(and|or|but|which|unless|except|provided) "),
]
"""How one entry ends and the next starts, if the comma between them belongs to the text."""
_may_continue = re.compile(
    "|".join([rf"{_COMPANY}\.?$", *(start for _, start in _SPLIT_BY_A_COMMA)])
).match
_is_company_form = re.compile(rf"{_COMPANY}\.?").fullmatch
_is_left_open = re.compile(r"""\([^()]*$|(?<!\S)["“„«][^"“”„«»]*$|(?<!\S)‘[^‘’]*$""").search
_is_in_curly_quotes = re.compile(r"[“”„«»][^“”„«»]*[“”«»]?|[‘‚]([^‘’]|’(?=\w))*[‘’]?").fullmatch

CURLY_QUOTES = 'starts with a curly quote, which YAML takes for a letter; use straight ones: "…"'


def has_curly_quotes(value: str) -> bool:
    """As a word processor leaves them. `“Fees” means…` only starts with a quoted word."""
    return bool(_is_in_curly_quotes(value))


def is_left_open(value: str) -> bool:
    """Whether it ends inside a bracket or a quotation, as `Net 30 (2%` does."""
    return bool(_is_left_open(value))


def stands_alone(entry: str) -> bool:
    """Whether it needs no quotes in brackets, whatever comes before it."""
    return not (_may_continue(entry) or _is_left_open(entry))


def continues(before: str, entry: str, *, is_party: bool) -> bool:
    """Whether an entry in brackets reads as the rest of the one before, as `2028` does a date's."""
    if _is_company_form(entry):  # which may also be an option, as in [LLC, Ltd.]
        return is_party or (entry.endswith(".") and not _is_company_form(before))
    return any(
        re.match(start, entry) and re.search(end, before) for end, start in _SPLIT_BY_A_COMMA
    )
