"""The settings of a deal that are not the default, told to a person who is asked to join it."""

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
    "join_timeout": "The time to join: {} seconds",
    "round_timeout": "The time to answer a round: {} seconds",
}


def unusual_settings(settings: Settings) -> list[str]:
    sentences = []
    for name, field in Settings.model_fields.items():
        if (value := getattr(settings, name)) == field.default:
            continue
        if name == "policy":
            sentences.append(_POLICIES[value])
        else:
            told = _NUMBERS[name].format(f"{value:,}")
            sentences.append(f"{told}, where {field.default:,} is usual.")
    return sentences
