"""A campaign in a few figures: how its rows ended, and how far each number moved."""

from collections import Counter
from dataclasses import dataclass, field
from decimal import Decimal
from typing import NamedTuple

from comity_contracts.problems import visible


class Figures(NamedTuple):
    """What one row adds to a summary."""

    status: str
    reason: str | None
    moves: dict[str, tuple[Decimal, Decimal]]
    """By clause, today's term and the agreed one."""


@dataclass
class Change:
    """A number or a date against `CLAUSE.now`, over the agreed rows that have one."""

    clause: str
    unit: str | None
    is_date: bool
    lower: int = 0
    same: int = 0
    higher: int = 0
    total_now: Decimal = Decimal(0)
    total_agreed: Decimal = Decimal(0)

    def add(self, now: Decimal, agreed: Decimal, times: int) -> None:
        self.total_now += times * now
        self.total_agreed += times * agreed
        self.lower += times * (agreed < now)
        self.same += times * (agreed == now)
        self.higher += times * (agreed > now)

    @property
    def rows(self) -> int:
        return self.lower + self.same + self.higher

    @property
    def mean(self) -> Decimal:
        """In days for a date."""
        return (self.total_agreed - self.total_now) / self.rows

    @property
    def percent(self) -> Decimal | None:
        if self.is_date or not self.total_now:
            return None
        return 100 * (self.total_agreed - self.total_now) / abs(self.total_now)

    def __str__(self) -> str:
        if self.is_date:
            moved, down, up = f"{self.mean:+,.1f} days on average", "earlier", "later"
        else:
            now, agreed = self.total_now / self.rows, self.total_agreed / self.rows
            digits = 4 if abs(now) < 1 else 2
            unit = f" {self.unit}" if self.unit else ""
            percent = "" if self.percent is None else f" ({self.percent:+,.1f}%)"
            moved = f"from {now:,.{digits}f} to {agreed:,.{digits}f}{unit} on average{percent}"
            down, up = "lower", "higher"
        counts = f"{self.lower:,} {down}, {self.same:,} the same, {self.higher:,} {up}"
        return visible(f"{self.clause}: {moved}; {counts}")


@dataclass
class Summary:
    numbers: list[Change]
    statuses: Counter[str] = field(default_factory=Counter)
    """Rows by `agreed`, `no_deal`, `open` and `not_opened`."""
    reasons: Counter[str] = field(default_factory=Counter)
    """Those with no deal, by the reason."""

    def add(self, figures: Figures, times: int = 1) -> None:
        self.statuses += Counter({figures.status: times})
        if figures.reason:
            self.reasons += Counter({figures.reason: times})
        for change in self.numbers:
            if move := figures.moves.get(change.clause):
                change.add(*move, times)

    @property
    def changes(self) -> list[Change]:
        return [change for change in self.numbers if change.rows]

    @property
    def rows(self) -> int:
        return self.statuses.total()

    def __str__(self) -> str:
        count = self.statuses
        reasons = ", ".join(f"{reason}: {n:,}" for reason, n in self.reasons.most_common())
        parts = [
            f"{count['agreed']:,} agreed",
            f"{count['no_deal']:,} with no deal" + (f" ({reasons})" if reasons else ""),
            f"{count['open']:,} open",
        ]
        if count["not_opened"]:
            parts.append(f"{count['not_opened']:,} not opened (open the campaign again)")
        outcomes = f"{self.rows:,} row{'s' * (self.rows != 1)}: {', '.join(parts)}"
        return "\n".join([outcomes, *map(str, self.changes)])
