"""The settings of a deal that are not the default, told to a person who is asked to join it."""

from comity.report.sentences import duration
from comity_contracts.deal import Settings

_POLICIES = {
    "pareto": "The policy is pareto: once each clause is settled, terms may be traded between "
    "clauses if that leaves nobody worse off.",
    "maxmin": "The policy is maxmin: the terms are those that are best for whoever is worst off. "
    "Your offers and your firmness do not change them.",
}
_NUMBERS = {
    "max_rounds": "The most rounds of bargaining: {}",
    "similar_stakes": "The lead in stake that a party needs to prevail on a clause: {}",
    "swing_margin": "The margin below which a clause can be moved for fairness: {}",
    "fairness_gap": "How far one party may be ahead before terms are moved for fairness: {} points",
    "rigidity_cost": "The charge for each point of mean firmness above 3: {} points",
    "max_drafts": "The number of drafts after which nobody can ask for changes: {}",
}
_TIMES = {
    "join_timeout": "The time to join",
    "round_timeout": "The time to answer a round",
    "approval_timeout": "The time to answer a draft",
}
_SIGNATURES = "Every party must accept the final draft, and sign it."


def unusual_settings(settings: Settings) -> list[str]:
    sentences = []
    for name, field in Settings.model_fields.items():
        if (value := getattr(settings, name)) == field.default:
            continue
        if name == "policy":
            sentences.append(_POLICIES[value])
        elif name == "signatures":
            sentences.append(_SIGNATURES)
        elif name in _TIMES:
            usual = duration(field.default)
            sentences.append(f"{_TIMES[name]}: {duration(value)}, where {usual} is usual.")
        else:
            told = _NUMBERS[name].format(f"{value:,}")
            sentences.append(f"{told}, where {field.default:,} is usual.")
    return sentences
