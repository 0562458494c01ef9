"""A template's texts in one language."""

from collections import Counter

from comity.importers.dealroom.shapes import ANY_LANGUAGE, Text
from comity.importers.notes import OnNote, quoted_names
from comity_contracts.problems import BadInput, quoted

_ENGLISH = "en"


def _code(language: str) -> str:
    return language.strip().lower().replace("_", "-")


class Texts:
    """Picks each text's translation, and keeps count of those that had none."""

    def __init__(self, language: str | None) -> None:
        self._asked = language is not None
        self._language = _code(language or _ENGLISH)
        self._wanted = {self._language: None, self._language.partition("-")[0]: None}
        self._offered: dict[str, None] = {}
        self._used: Counter[str] = Counter()

    def of(self, **texts: Text) -> dict[str, str]:
        """The texts that are not empty."""
        picked = {field: self._pick(text) for field, text in texts.items()}
        return {field: text for field, text in picked.items() if text}

    def _pick(self, text: Text) -> str:
        by_code = {_code(language): each for language, each in (text or {}).items() if each}
        self._offered |= dict.fromkeys(by_code)
        for code in (*self._wanted, _ENGLISH, *by_code):
            if code in by_code:
                self._used[code] += 1
                return by_code[code]
        return ""

    def check(self, note: OnNote) -> None:
        """Call this last. Raises `BadInput` if no text is in the language that was asked for."""
        offered = [code for code in self._offered if code != ANY_LANGUAGE]
        if self._asked and offered and self._wanted.keys().isdisjoint(offered):
            cause = f"has no text in the language {quoted(self._language)}"
            raise BadInput.at((), f"{cause}, only {quoted_names(offered)}")
        for code, count in self._used.items():
            if code in self._wanted or (code == ANY_LANGUAGE and _ENGLISH in self._wanted):
                continue
            taken = "as written" if code == ANY_LANGUAGE else f"in {quoted(code)}"
            note(f"texts with no {quoted(self._language)} version are taken {taken}: {count:,}")
