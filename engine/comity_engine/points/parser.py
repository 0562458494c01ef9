"""The grammar of a requirement, from the loosest binding to the tightest:

    or,  and,  not,  < <= == != >= > in,  + -,  *,  a leading -,  values and brackets

`expressions` gives each part its meaning. A requirement may be sealed, so only a problem's private
cause quotes from it.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from comity_contracts.dates import DATE
from comity_contracts.limits import MAX_REQUIREMENT_DEPTH
from comity_contracts.problems import BadInput, quoted
from comity_engine.points.conditions import AllOf, AnyOf, Condition
from comity_engine.points.expressions import Expressions, Misfit, Typed, Value

_TOKEN = re.compile(
    rf"""(?P<date>{DATE}(?![\w.]) | [0-9]{{4}}-[0-9]{{1,2}}-[0-9]{{1,2}}(?![\w.]))
    | (?P<number>(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][+-]?[0-9]+)?(?![\w.]))
    | (?P<word>\w+)
    | `(?P<id>[^`]*)`
    | (?P<text>'[^']*' | "[^"]*")
    | (?P<sign>[<>=!]=|&&|\|\||\S)""",
    re.VERBOSE,
)
_hyphenated = re.compile(r"\w+(-\w+)+").match
_LOOK_AHEAD = 200
"""Characters. Without a bound, each word of a long a-b-c-… would read all the rest."""
_KEYWORDS = {"and", "or", "not", "in"}
_PLAIN_SIGNS = {"≤": "<=", "≥": ">=", "≠": "!=", "×": "*", "−": "-"}
_COMPARISONS = {"<", "<=", "==", "!=", ">=", ">"}
_WAYS_OUT = {
    "=": "write == to compare, or <= or >=",
    "/": "there is no division, so multiply the other side",
    "%": "write a percentage as a decimal, such as 0.05",
    ",": "write a number with a decimal point and no separators",
    "number": "write a number with no spaces in it, and * to multiply",
    "&&": "write `and`",
    "||": "write `or`",
    "!": "write `not`",
    **dict.fromkeys("'\"`", "it is never closed"),
    **dict.fromkeys("‘’“”", "use straight quotes"),
}


class _Token(NamedTuple):
    kind: str
    """For a sign or a keyword, itself."""
    text: str
    start: int


def parse(text: str, expressions: Expressions) -> Condition:
    """Raises `BadInput`."""
    return _Parser(text, expressions).whole()


def _tokens(text: str) -> Iterator[_Token]:
    for match in _TOKEN.finditer(text):
        kind = match.lastgroup or ""
        typed = match[kind]
        if kind == "sign":
            kind = _PLAIN_SIGNS.get(typed, typed)
        elif kind == "word" and typed.lower() in _KEYWORDS:
            kind = typed.lower()
        yield _Token(kind, typed, match.start())
    yield _Token("end", "", len(text.rstrip()))


class _Parser:
    def __init__(self, text: str, expressions: Expressions) -> None:
        self._text, self._expressions = text, expressions
        self._tokens, self._depth = _tokens(text), 0
        self._next = next(self._tokens)

    def whole(self) -> Condition:
        first, value = self._next, self._either()
        self._expect("end", "a comparison, `and` or `or`")
        with self._at(first):
            return self._expressions.condition(value)

    def _either(self) -> Value:
        return self._joined("or", self._both, AnyOf)

    def _both(self) -> Value:
        return self._joined("and", self._negation, AllOf)

    def _joined(self, word: str, part: Callable[[], Value], whole: type[AllOf | AnyOf]) -> Value:
        parts = [(self._next, part())]
        while self._take(word):
            parts.append((self._next, part()))
        if len(parts) == 1:
            return parts[0][1]
        conditions = []
        for token, value in parts:
            with self._at(token):
                conditions.append(self._expressions.condition(value))
        return whole(conditions)

    def _negation(self) -> Value:
        if not (token := self._take("not")):
            return self._comparison()
        with self._nested(token), self._at(self._next):
            return self._expressions.condition(self._negation()).opposite()

    def _comparison(self) -> Value:
        """In a chain such as `1 <= a <= 5`, each link must hold."""
        left = self._sum()
        if token := self._take("in", "not"):
            if token.kind == "not":
                self._expect("in", "`in`")
            listed = self._list()
            with self._at(token):
                among = self._expressions.among(left, listed)
            return among.opposite() if token.kind == "not" else among
        links = []
        while token := self._take(*_COMPARISONS):
            right = self._sum()
            with self._at(token):
                links.append(self._expressions.compare(left, token.kind, right))
            left = right
        return AllOf(links) if links[1:] else links[0] if links else left

    def _list(self) -> list[Value]:
        self._expect("[", "a list such as ['a', 'b']")
        values = [self._signed()]
        while self._take(",") and self._next.kind != "]":
            values.append(self._signed())
        self._expect("]", "a comma or ]")
        return values

    def _sum(self) -> Value:
        first, parts = self._next, [(1, self._product())]
        while token := self._take("+", "-"):
            parts.append((1 if token.kind == "+" else -1, self._product()))
        with self._at(first):
            return self._expressions.sum(parts) if parts[1:] else parts[0][1]

    def _product(self) -> Value:
        value = self._signed()
        while token := self._take("*"):
            factor = self._signed()
            with self._at(token):
                value = self._expressions.product(value, factor)
        return value

    def _signed(self) -> Value:
        if not (token := self._take("-", "+")):
            return self._value()
        with self._nested(token), self._at(token):
            return self._expressions.sum([(1 if token.kind == "+" else -1, self._signed())])

    def _value(self) -> Value:
        expressions = self._expressions
        if token := self._take("("):
            with self._nested(token):
                value = self._either()
            self._expect(")", "a closing bracket")
            return value
        if not (token := self._take("word", "id", "number", "date", "text")):
            raise self._unexpected("a clause's id or a value")
        typed = Typed(token.text, token.start)
        with self._at(token):
            if token.kind == "text":
                return Typed(token.text[1:-1], token.start)
            if token.kind == "number":
                return expressions.number(typed)
            if token.kind == "date":
                return expressions.date(typed)
            ahead = token.start, token.start + _LOOK_AHEAD
            if token.kind == "word" and (longer := _hyphenated(self._text, *ahead)):
                expressions.refuse_if_an_id(Typed(longer[0], token.start))
            return expressions.clause(typed)

    def _take(self, *kinds: str) -> _Token | None:
        if (token := self._next).kind not in kinds:
            return None
        self._next = next(self._tokens, token)
        return token

    def _expect(self, kind: str, expected: str) -> None:
        if not self._take(kind):
            raise self._unexpected(expected)

    def _unexpected(self, expected: str) -> BadInput:
        token = self._next
        if token.kind == "end":
            return self._refusal(token, f"ends where {expected} should follow")
        way_out = _WAYS_OUT.get(token.kind, f"{expected} belongs here")
        in_full = f"{quoted(token.text)} is out of place; {way_out}"
        return self._refusal(token, "has something out of place", in_full)

    @contextmanager
    def _nested(self, token: _Token) -> Iterator[None]:
        if self._depth == MAX_REQUIREMENT_DEPTH:
            raise self._refusal(token, f"is nested deeper than the limit of {self._depth} levels")
        self._depth += 1
        yield
        self._depth -= 1

    @contextmanager
    def _at(self, token: _Token) -> Iterator[None]:
        try:
            yield
        except Misfit as misfit:
            if (typed := misfit.typed) is None:
                raise self._refusal(token, misfit.cause) from None
            in_full = "; ".join(filter(None, (f"{quoted(typed.text)} {misfit.cause}", misfit.hint)))
            raise self._refusal(typed, misfit.cause, in_full) from None

    def _refusal(self, token: _Token | Typed, cause: str, in_full: str = "") -> BadInput:
        place = f"column {token.start + 1}: "
        return BadInput.at((), place + cause, in_full and place + in_full)
