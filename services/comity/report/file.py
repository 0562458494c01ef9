"""The report as a file: stories go in one at a time, and the page appears whole or not at all."""

import os
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Self

from comity.files.document import refusal, writing
from comity.report.pages import page
from comity.report.readers import view_of
from comity.report.summary import MAX_NAMES, Tally
from comity.report.views import NegotiationView
from comity_contracts.problems import BadInput, nearest_name, quoted, visible
from comity_engine import Reader, Story, reader_names

MAX_IN_FULL = 5
_HTML = {".html", ".htm"}


class Report:
    """Writes the page when its `with` block ends, unless that is by an exception.

    With a `party`, the page is that party's view of the negotiations that it is in. In a tender it
    may be a candidate's name. A `note` stands at the top, to say for example that the terms are a
    what-if.
    """

    def __init__(
        self, path: str | os.PathLike[str], *, party: str | None = None, note: str | None = None
    ) -> None:
        self.path, self.party, self.note = Path(path), party, note
        self._tally = Tally()
        self._views: list[NegotiationView] = []
        self._other_parties: set[str] = set()
        self._has_candidates = False

    def __enter__(self) -> Self:
        """Finds out now, not after a long log, whether the page can be written."""
        with writing(str(self.path), is_first_try=True):
            self._refuse_to_replace_other_files()
            if self.path.suffix.lower() not in {"", *_HTML}:
                cause = "a report is a web page, so name it .html; a browser can print it as PDF"
                raise refusal(visible(str(self.path)), None, cause)
            self._target = self.path.resolve()
            self._draft = NamedTemporaryFile(
                "w",
                encoding="utf-8",
                errors="replace",
                newline="\n",
                dir=self._target.parent,
                prefix=".comity-",
                delete=False,
            )
        return self

    def add(self, story: Story) -> None:
        """The story may be unfinished. It is not kept."""
        reader = Reader() if self.party is None else Reader.named(story.machine, self.party)
        if reader is None:
            if len(self._other_parties) < MAX_NAMES:
                self._other_parties.update(reader_names(story.machine))
            self._has_candidates |= story.machine.deal.parties.find(str(self.party)) is not None
            return
        self._tally.add(sight := reader.sight(story))
        if self._tally.outcomes.total() > MAX_IN_FULL:
            self._views.clear()
        else:
            self._views.append(view_of(sight))

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        try:
            if error_type is None:
                self._write()
        finally:
            Path(self._draft.name).unlink(missing_ok=True)
            self._draft.close()

    def _write(self) -> None:
        count = self._tally.outcomes.total()
        if self.party is not None and not count:
            cause = f"is not a known party; {nearest_name(self.party, sorted(self._other_parties))}"
            if self._has_candidates:
                cause = "has candidates; name one of them"
            raise BadInput.at(("party",), f"{quoted(self.party)} {cause}")
        with writing(str(self.path)):
            with self._draft as draft:
                summary = None if count == 1 else self._tally.view()
                draft.writelines(page(self._views, summary, self.note))
                draft.flush()
                os.fsync(draft.fileno())
            self._refuse_to_replace_other_files()  # the same run may have written one since
            Path(draft.name).replace(self._target)

    def _refuse_to_replace_other_files(self) -> None:
        """A slip of the hand must not put the report in the place of a log or a deal."""
        path, name = self.path, visible(str(self.path))
        if not path.exists():
            return
        if not path.is_file():
            raise refusal(name, None, "is not a regular file; name the page, such as report.html")
        if path.suffix.lower() not in _HTML and path.stat().st_size:
            cause = "exists, and is not an .html file; give the report another name"
            raise refusal(name, None, cause)
