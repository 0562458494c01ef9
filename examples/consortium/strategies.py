"""A strategy for `comity agent --strategy examples.consortium.strategies:eager`."""

import comity


def eager(query: comity.Query) -> dict[str, comity.Range]:
    """Takes the full suggestion in the first round, and then concedes as the built-in one does."""
    if query.round > 1:
        return comity.concede(query)
    return {ask.clause: ask.suggested for ask in query.asks}
