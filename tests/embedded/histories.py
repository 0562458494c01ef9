"""A history in the form that vectors have."""

import comity


def asks_in(history):
    """Sorted by their text, as a vector's must be for comparing."""
    answers = {
        (a.round, a.clause, a.party): a for a in history if isinstance(a, comity.AnswerGiven)
    }
    asks = [
        {name: getattr(ask, name) for name in ("round", "clause", "party", "reason")}
        | {"suggested": list(map(str, ask.suggested))}
        | {"offered": list(map(str, answers[ask.round, ask.clause, ask.party].offer))}
        for ask in history
        if isinstance(ask, comity.AskSent)
    ]
    return sorted(asks, key=str)
