"""A strategy whose first call raises an error that quotes something sealed."""

import comity

SEALED = "31415926535"


def strategy(query):
    if query.round == 1:
        raise ValueError(f"never below {SEALED}")
    return comity.concede(query)
