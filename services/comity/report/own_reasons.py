"""Why the terms fell as they did, told to one party as "you".

Each sentence follows from a party's `Sight`: its own playbook, and what is public. So none names
the rule that decided a clause, or the charge that was made; both depend on the others' limits.
"""

from collections.abc import Iterator
from fractions import Fraction

from comity.report.requirements import named_requirement
from comity.report.sentences import counted, rounded
from comity.report.tenders import how_it_was_awarded
from comity.report.wording import Wording
from comity_contracts.numbers import number_text
from comity_engine import FIRM, ClauseSight, Number, PointPosition, Sight, charge, rules_of

_MOST_REQUIREMENTS = 3


def how_terms_were_set(sight: Sight) -> list[str]:
    """Paragraphs. Empty for the operator, and unless there is a deal."""
    if sight.reader is None or not sight.satisfaction:
        return []
    is_current = rules_of(sight.rules).shares
    kept = "limits, requirements and walk-away" if is_current else "limits and walk-away"
    drafts = [_after_counters(sight)] if sight.after_counters else []
    award = [how_it_was_awarded(sight)] if sight.tender else []
    kept += ", and to any other bid that counts" * bool(award)
    if sight.settings.policy == "maxmin":
        return [
            *award,
            *drafts,
            f"Of all {'such ' * bool(drafts)}terms that keep to every party's {kept}, this deal's "
            "policy, maxmin, looks for those that are best for whoever is worst off. "
            f"{'Firmness plays' if award else 'Offers and firmness play'} no part in that"
            f"{', and nor does the charge for rigidity' * is_current}.",
        ]
    is_by_offers = not (award or (sight.after_counters and sight.drafts))
    steps = [
        "Each clause is first settled on its own: "
        f"{'where the offers meet, or else ' * is_by_offers}within everybody's limits, nearer to "
        "a party whose stake is clearly higher.",
        "A first choice beyond another party's limit counts as a choice of that limit."
        * is_current,
        "If one party is then far behind, closely contested clauses are moved its way.",
        "This deal's policy, pareto, then looks for trades between clauses that leave nobody "
        "worse off." * (sight.settings.policy == "pareto"),
        f"If need be, a search finds other terms that keep to every party's {kept}.",
        "Which of these steps set a term depends on the others' sealed positions, so it is not "
        "shown.",
    ]
    charged = [_charge(sight)] if is_current else []
    return [*award, *drafts, " ".join(filter(None, steps)), *charged]


def _after_counters(sight: Sight) -> str:
    """A party that was sent no draft knows their number, and not whether one was sent again."""
    offers = " and with no rounds, so that the offers played no part" * (not sight.tender)
    how = (
        f"from everybody's latest playbook{offers}. "
        "A clause that no counter reopened keeps its term, if everybody's limits still allow it."
    )
    if sight.drafts:
        return (
            f"These terms were worked out after a counter, {how} Any party that was bound by "
            "joining is at least as satisfied as with the first draft."
        )
    return (
        f"There was more than one draft, so these terms may have been worked out again, {how} You "
        "were bound by joining, so you are at least as satisfied as with the first draft."
    )


def _charge(sight: Sight) -> str:
    [playbook], cost = sight.playbooks.values(), sight.settings.rigidity_cost
    if not cost:
        return "This deal makes no charge for rigidity, however firm a party is."
    firmness = [position.firmness for position in playbook.positions if position.priority]
    mean = Fraction(sum(firmness), len(firmness))
    rule = (
        f"Firmness is a budget that averages {FIRM}. For each point by which your mean is above "
        f"that, you are charged {number_text(cost)} points: you count as "
        "that much better off than you are, which can move terms against you."
    )
    if max(firmness) <= FIRM:
        return f"{rule} You were nowhere firmer than {FIRM}, so you were not charged."
    yours = f"Your firmness is {firmness[0]} on the one clause that matters to you"
    if firmness[1:]:
        yours = (
            f"Your mean is {rounded(mean)} over the {len(firmness):,} clauses that matter to you"
        )
    clauses = range(len(playbook.positions))
    over_all = charge(playbook, clauses, cost)
    charged = rounded(over_all) if over_all else "nothing"
    most = rounded(max(charge(playbook, [clause], cost) for clause in clauses))
    return (
        f"{rule} {yours}, which would cost {charged}. But the charge counts only disputed clauses, "
        "and which those were depends on the others' sealed positions. So yours was between 0 and "
        f"{most}."
    )


def why_this_term(sight: Sight, seen: ClauseSight) -> list[str]:
    """Sentences. Empty for the operator, and unless there is a deal."""
    if sight.reader is None or seen.term is None:
        return []
    [(party, playbook)] = sight.playbooks.items()
    position, wording = playbook.positions[seen.index], Wording(seen.clause, seen.line)
    sentences = [_against_your_position(wording, position, seen.term)]
    if sight.settings.policy != "maxmin":
        # With rounds allowed, an ordered clause has none only if the first offers overlap.
        overlapped = seen.line.ordered and sight.settings.max_rounds and not seen.had_rounds
        is_by_offers = not (sight.after_counters or sight.tender)
        if overlapped and is_by_offers:
            sentences.append("Everybody's preferences overlapped, so nobody had to concede.")
        else:
            sentences += _offers(wording, seen, seen.term) if is_by_offers else ()
            stake = (
                f"Your stake was {seen.stakes[party]:g}, from your firmness of {position.firmness}"
            )
            is_biased = seen.line.bias(position.aim, party)
            sentences.append(
                f"{stake} and your one-sided first choice." if is_biased else f"{stake}."
            )
    return [*sentences, *_held_by(sight, seen)]


def _against_your_position(wording: Wording, position: PointPosition, term: int) -> str:
    low, high = position.preference
    first_choice = wording.in_a_sentence(position.aim)
    if not position.priority:
        return "You gave this clause no weight, so it does not count in your satisfaction."
    if (past := (term - position.aim) * position.gaining_side) > 0:
        side = wording.beyond(term > position.aim)
        return (
            f"This is {wording.distance(past)} {side} your aim of {first_choice}. As you award "
            "the tender, that counts for more than 100."
        )
    if low <= term <= high:
        if low == high:
            return "This is your first choice."
        return f"This is inside your preference, {wording.stretch(low, high)}."
    if scores := position.written_scores:
        given, best = number_text(scores[term]), number_text(scores[position.aim])
        return f"You scored this option {given}, and your first choice, {first_choice}, {best}."
    if not wording.line.ordered:
        return f"This is an option that you accept; your first choice was {first_choice}."

    upward = term > high
    start, room = (high, position.room_above) if upward else (low, position.room_below)
    limit, side = position.acceptable[-1 if upward else 0], wording.beyond(upward)
    away = f"This is {wording.distance(abs(term - start))} {side} your preference"
    if room is None and limit in (0, wording.line.last):
        end = wording.in_a_sentence(limit)
        return f"{away}. You set no limit on that side, so you accepted anything as far as {end}."
    if term == limit:
        return f"{away}, and at your limit."
    # A term that is only near an end must not read as being at it.
    percent = min(99, max(1, round(Fraction(100 * (term - start), limit - start))))
    ends = f"from {wording.in_a_sentence(start)} to your limit of {wording.in_a_sentence(limit)}"
    return f"{away}: {percent}% of the way {ends}."


def _offers(wording: Wording, seen: ClauseSight, term: int) -> Iterator[str]:
    if not seen.had_rounds:
        yield "No offers were exchanged on this clause."
        return
    lows, highs = zip(*seen.offers().values(), strict=True)
    low, high = max(lows), min(highs)
    if low > high:
        ends = " and ".join(map(wording.in_a_sentence, (high, low)))
        yield f"The offers did not meet: they stopped at {ends}, so the mediator set the term."
        return
    met = (
        f"The offers {'met at' if low == high else 'overlapped from'} {wording.stretch(low, high)}"
    )
    if low <= term <= high:
        yield f"{met}."
    else:
        yield f"{met}, but the limits or the deal as a whole called for another term."


def _held_by(sight: Sight, seen: ClauseSight) -> Iterator[str]:
    binding = [each for each in sight.requirements if seen.index in each.binding_on]
    move = "one step further" if isinstance(seen.line, Number) else "another option"
    for each in binding[:_MOST_REQUIREMENTS]:
        is_public = each.party is None
        which = (
            named_requirement(None, each.text) if is_public else f"your requirement `{each.text}`"
        )
        yield f"It is held by {which}, which {move} would break."
    if more := len(binding[_MOST_REQUIREMENTS:]):
        yield f"It is also held by {counted(more, 'other requirement')}."
