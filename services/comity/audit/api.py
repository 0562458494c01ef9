"""Replaying a log."""

from collections.abc import Callable, Collection, Mapping
from contextlib import closing

from comity.audit.findings import findings
from comity.audit.lines import LineSource, numbered_lines
from comity.audit.other_settings import OtherSettings, checked_assignments
from comity.audit.results import Replay, Replayed
from comity.audit.state import state_after
from comity.files.ambiguity import require_clear_playbook
from comity.files.load import Source, load_playbook
from comity.files.overrides import with_settings
from comity_contracts.deal import Deal
from comity_contracts.playbook import Playbook
from comity_contracts.problems import BadInput
from comity_engine import decide_again


def replay(
    log: LineSource,
    *,
    agreements: LineSource | None = None,
    allow_open: bool = False,
    ids: Collection[str] = (),
    settings: OtherSettings = (),
    playbooks: Mapping[str, Source | Playbook] | None = None,
    until: int | None = None,
    each: Callable[[Replayed], object] | None = None,
    progress: bool = False,
) -> Replay:
    """Verifies a log, given as a path or an open file, by deciding everything again.

    A log that does not verify raises nothing: the result is not `ok`, and lists its `problems`.
    `settings` (a mapping, or `KEY=VALUE` texts) and `playbooks` (by party or candidate) ask what
    would have happened, and `until` for the state after that round. The result only sums the log
    up, so that memory stays flat; `each` is called with every negotiation.
    """
    if until is not None and until < 0:
        raise BadInput.at(("until",), "must be at least 0")
    changes = _Changes(settings, playbooks or {})
    result = Replay(allow_open)
    with closing(numbered_lines(log, progress=progress)) as lines:
        for found in findings(lines, agreements, {ids} if isinstance(ids, str) else set(ids)):
            replayed = Replayed(found.negotiation, found.verdict, found.story, found.problem)
            if (settings or playbooks) and found.verdict == "verified":
                changes.apply(replayed)
            if until is not None and (story := replayed.shown_story):
                replayed.state = state_after(story, until)
            result.add(replayed)
            if each:
                each(replayed)
    if changes.first_misfit and result.ok and not result.difference.decided:
        raise changes.first_misfit
    return result


class _Changes:
    """Other settings and playbooks, checked as far as they can be before the log is read."""

    def __init__(self, settings: OtherSettings, playbooks: Mapping[str, Source | Playbook]) -> None:
        self._assignments = checked_assignments(settings)
        self._sources = playbooks
        self._playbooks = {party: load_playbook(source) for party, source in playbooks.items()}
        self.first_misfit: BadInput | None = None

    def apply(self, replayed: Replayed) -> None:
        """A log may hold many kinds of deal, so a playbook need not fit every one."""
        assert replayed.story
        deal = with_settings(replayed.story.deal, self._assignments)
        try:
            for playbook in self._playbooks.values():
                require_clear_playbook(deal, playbook)
            replayed.what_if = decide_again(replayed.story, deal, self._playbooks)
        except BadInput as error:
            replayed.misfit = error.problems[0].describe(private=False)
            self.first_misfit = self.first_misfit or self._with_lines(error, deal)

    def _with_lines(self, error: BadInput, deal: Deal) -> BadInput:
        """The same fault as the reader of files tells it, which knows the lines."""
        try:
            for source in self._sources.values():
                load_playbook(source, deal)
        except BadInput as located:
            return located
        return error
