"""A negotiation's view for each kind of reader: one of its parties, or the operator."""

from datetime import date, timedelta

from comity.report.clauses import clause_view, terms_of
from comity.report.consent import consent_sentences
from comity.report.drafts import draft_views, extension_sentences
from comity.report.mediation import decisive_parties, mediation
from comity.report.own_reasons import how_terms_were_set
from comity.report.requirements import requirement_views
from comity.report.sentences import no_deal_reason, short_name, unproven
from comity.report.tenders import tender_view
from comity.report.views import NegotiationView, Satisfaction
from comity_contracts.numbers import number_text
from comity_engine import ClauseSight, Reader, Sight, Story

MAX_PARTIES_IN_DETAIL = 12
MAX_OFFERS_IN_DETAIL = 200
"""Clauses times parties. It keeps the largest deal's page small enough to open and to mail."""
MAX_REQUIREMENTS_SHOWN = 200


def party_view(story: Story, party: str) -> NegotiationView:
    """What a party or a tender's candidate may see. Raises `BadInput` if there is no such one."""
    return view_of(Reader.required(story.machine, party, ("party",)).sight(story))


def operator_view(story: Story) -> NegotiationView:
    """Everything, sealed positions included."""
    return view_of(Reader().sight(story))


def view_of(sight: Sight) -> NegotiationView:
    result, story = sight.result, sight.story
    shown = min(len(sight.names), MAX_PARTIES_IN_DETAIL)
    clauses = []
    for seen in _most_eventful(sight.clauses, MAX_OFFERS_IN_DETAIL // shown):
        # Where there is no room for all, these are the parties that the detail must hold.
        first = decisive_parties(story, seen.index) if story else list(sight.playbooks)
        chosen = list(dict.fromkeys(first + sight.listed))[:shown]
        clauses.append(clause_view(sight, seen, [p for p in sight.listed if p in chosen]))
    return NegotiationView(
        id=sight.id,
        reader=sight.reader,
        title=sight.title,
        description=sight.description,
        parties=[sight.names[party] for party in sight.listed],
        policy=sight.settings.policy,
        opened=_day(sight.opened_at),
        status=result.status if result else "unfinished",
        reason=result.reason if result else None,
        by=list(result.by) if result else [],
        why_no_deal=why_no_deal(sight),
        rounds=sight.rounds,
        stops=_stops(sight),
        terms=terms_of(sight),
        satisfaction=satisfaction_of(sight),
        clauses=clauses,
        parties_left_out=len(sight.names) - shown,
        mediation=mediation(story) if story else None,
        rules=sight.rules,
        unproven=unproven(result) if result else None,
        requirements=requirement_views(sight)[:MAX_REQUIREMENTS_SHOWN],
        requirements_left_out=len(sight.requirements[MAX_REQUIREMENTS_SHOWN:]),
        how_terms_were_set=how_terms_were_set(sight),
        walk_aways={
            sight.names[party]: number_text(floor)
            for party in sight.listed
            if party in sight.playbooks and (floor := sight.playbooks[party].walk_away)
        },
        drafts=draft_views(sight),
        extensions=extension_sentences(sight),
        consent=consent_sentences(sight),
        tender=tender_view(sight),
    )


def _stops(sight: Sight) -> str:
    if sight.drafts:
        return f"after draft {len(sight.drafts)} was sent"
    if sight.tender:
        return "before the tender has closed"
    if sight.had_all_rounds:
        return "after the rounds"
    return f"in round {sight.rounds}" if sight.rounds else "before the first round"


def why_no_deal(sight: Sight) -> str | None:
    if not (sight.result and sight.result.reason):
        return None
    blocked = [seen.clause.label or seen.clause.id for seen in sight.clauses if seen.blocked]
    labels = list(map(short_name, blocked))
    return no_deal_reason(sight.result, sight.reader, labels, all_joined=sight.all_joined)


def _most_eventful(clauses: list[ClauseSight], count: int) -> list[ClauseSight]:
    ranked = sorted(clauses, key=lambda seen: (not seen.blocked, -len(seen.moves)))
    return sorted(ranked[:count], key=lambda seen: seen.index)


def satisfaction_of(sight: Sight) -> list[Satisfaction]:
    rows = {}
    for party in (party for party in sight.listed if party in sight.satisfaction):
        floor = sight.playbooks[party].walk_away
        walk_away = None if floor is None else float(floor)
        rows[party] = Satisfaction(sight.names[party], sight.satisfaction[party], walk_away)
    if (story := sight.story) and (resolution := story.resolution):
        before, after = resolution.satisfaction_before_flips, resolution.by_stake.overall
        shares = resolution.standings.shares(resolution.combination.totals)
        was_searched = resolution.combination.points != resolution.by_stake.points
        for party, row in rows.items():
            row.before_flips = before[party] / 100
            row.after_flips = after[party] / 100 if was_searched else None
            row.share = shares[party] / 100 if story.machine.rules.shares else None
    return list(rows.values())


def _day(milliseconds: int) -> str | None:
    epoch, days = date(1970, 1, 1), milliseconds // 86_400_000
    return str(epoch + timedelta(days)) if 0 < days <= (date.max - epoch).days else None
