"""Checking a whole log: each chain, that none comes twice, and that each ends as was published."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Literal

from comity.audit.damage import Damage, Damaged, first_difference, shown
from comity.audit.ledger import Ledger
from comity.audit.lines import LineSource
from comity.audit.verifier import Verified, Verifier
from comity_contracts.problems import BadInput, Problem, quoted
from comity_engine import Story

Verdict = Literal["verified", "damaged", "unsupported", "missing", "unconfirmed", "unfinished"]
"""After the first, the gravest come first."""


@dataclass(slots=True)
class Finding:
    """What a log proves of one negotiation."""

    negotiation: str | None
    """Unset for a line that is too broken to tell."""
    verdict: Verdict
    story: Story | None = None
    """Unset if the negotiation is damaged, unsupported or missing."""
    problem: Damage | None = None
    """Set unless it is verified. For a missing one, the line is that of the agreements."""


def findings(
    lines: Iterable[tuple[int, bytes]],
    agreements: LineSource | None = None,
    ids: Collection[str] = (),
) -> Iterator[Finding]:
    """A finding for each negotiation as soon as there is one; with `ids`, for those alone."""
    verifier = Verifier(only=ids)
    with closing(Ledger()) as ledger:
        if agreements is not None:
            ledger.read_agreements(agreements)
        published = None if agreements is None else ledger
        faulty, absent = set(), dict.fromkeys(ids)
        for finding in _chains(lines, verifier, ledger, published):
            if published and finding.story is None and finding.negotiation:
                faulty.add(finding.negotiation)
            absent.pop(finding.negotiation or "", None)
            yield finding
        for id in faulty:
            ledger.excuse(id)
        for agreement in ledger.unmet():
            if not ids or agreement.negotiation in ids:
                absent.pop(agreement.negotiation, None)
                cause = "was published, but is not in the log"
                problem = Damage(agreement.line, agreement.negotiation, cause)
                yield Finding(agreement.negotiation, "missing", problem=problem)
        if absent:
            raise BadInput(
                [Problem((), f"the log has no negotiation {quoted(id)}") for id in absent]
            )


def _chains(
    lines: Iterable[tuple[int, bytes]], verifier: Verifier, ledger: Ledger, published: Ledger | None
) -> Iterator[Finding]:
    was_nameless = False
    for place, line in lines:
        try:
            so_far = verifier.follow(line, place)
        except Damaged as error:
            nameless = error.damage.negotiation is None
            if not (nameless and was_nameless):  # a run of unreadable lines is one fault
                verdict: Verdict = "unsupported" if error.is_newer else "damaged"
                yield Finding(error.damage.negotiation, verdict, problem=error.damage)
            was_nameless = nameless
            continue
        was_nameless = False
        if so_far is None:
            continue
        if so_far.story.outcome:
            yield _closed(so_far, published)
        elif so_far.first_line == place and (
            earlier := ledger.earlier_opening(so_far.opening_hash, place)
        ):
            verifier.pass_over(so_far.story.id)
            yield _damaged(Damage(place, so_far.story.id, f"repeats line {earlier}"))
    for so_far in verifier.open.values():
        yield _unfinished(so_far, published)


def _closed(so_far: Verified, published: Ledger | None) -> Finding:
    story, line = so_far.story, so_far.last_line
    assert story.outcome
    if published is None:
        if not story.machine.failure:
            return Finding(story.id, "verified", story)
        cause = (
            f"says that the resolver failed ({story.machine.failure}). The rules cannot confirm "
            "that, and anybody could write such a line: only the published agreement proves it"
        )
        return Finding(story.id, "unconfirmed", story, Damage(line, story.id, cause))
    if agreements := published.meet(story.id, story.chain.head):
        for agreement in agreements:
            if difference := first_difference(story.outcome.public(), agreement.result):
                cause = f"has the hash on line {agreement.line} of the agreements, but another end"
                return _damaged(Damage(line, story.id, cause, *difference))
        return Finding(story.id, "verified", story)
    if other := published.first_unmet(story.id):
        cause = f"ends another chain than the one published on line {other.line} of the agreements"
        hashes = shown(story.chain.head), shown(other.journal_hash)
        return _damaged(Damage(line, story.id, cause, "its hash", *hashes))
    cause = "follows the rules, but the agreements do not list it"
    return Finding(story.id, "unconfirmed", story, Damage(line, story.id, cause))


def _unfinished(so_far: Verified, published: Ledger | None) -> Finding:
    story = so_far.story
    stage = {
        "joining": "while parties are joining",
        "rounds": f"in round {story.machine.round.number}",
        "approving": f"while draft {len(story.machine.drafts)} waits for answers",
        "resolving": "before the resolver's entry",
    }[story.machine.phase]
    if published and (agreement := published.first_unmet(story.id)):
        cause = f"stops here, {stage}, but line {agreement.line} of the agreements has its end"
        return _damaged(Damage(so_far.last_line, story.id, cause))
    problem = Damage(so_far.last_line, story.id, f"is unfinished: its log stops here, {stage}")
    return Finding(story.id, "unfinished", story, problem)


def _damaged(damage: Damage) -> Finding:
    return Finding(damage.negotiation, "damaged", problem=damage)
