"""A public agreement, for people."""

from comity_contracts.events import Agreement
from comity_contracts.problems import printable, visible

_NO_DEAL = {
    "limits": "the parties' limits leave nothing on {blocked}",
    "walk_away": "no terms were good enough for every party",
    "declined": "{by} declined",
    "withdrawn": "{by} withdrew",
    "timeout": "{by} did not join in time",
    "failed": "it could not be decided or written within the stated bounds",
}


def describe(agreement: Agreement) -> str:
    name = visible(agreement.negotiation)
    if agreement.reason:
        blocked, by = (", ".join(map(printable, ids)) for ids in (agreement.blocked, agreement.by))
        cause = _NO_DEAL[agreement.reason].format(blocked=blocked, by=by)
        return f"{name}: no deal ({agreement.reason}): {cause}"
    rounds = f"{agreement.rounds} round{'s' * (agreement.rounds != 1)}"
    terms = {printable(clause): visible(term) for clause, term in agreement.terms.items()}
    width = max(map(len, terms), default=0)
    lines = [f"  {clause:<{width}}  {term}" for clause, term in terms.items()]
    return "\n".join([f"{name}: agreed after {rounds}", *lines])
