"""A ratio beside a peer, with its spread."""

from dataclasses import dataclass
from statistics import median


@dataclass
class Ratio:
    what: str
    beside: str
    unit: str
    ours: list[float]
    theirs: list[float]
    """One figure for each run, taken in turn with ours."""
    target: float | None = None
    lower_is_better: bool = False
    note: str = ""

    def __str__(self):
        ratios = [ours / theirs for ours, theirs in zip(self.ours, self.theirs, strict=True)]
        middle = median(ratios)
        verdict = ""
        if self.target is not None:
            holds = middle <= self.target if self.lower_is_better else middle >= self.target
            bound = "at most" if self.lower_is_better else "at least"
            verdict = f"; target {bound} {self.target:g}x: {'holds' if holds else 'MISSED'}"
        return (
            f"{self.what}\n  beside {self.beside}\n"
            f"  {middle:,.2f}x ({min(ratios):,.2f} to {max(ratios):,.2f} over {len(ratios)} runs)"
            f"{verdict}\n  {median(self.ours):,.1f} against {median(self.theirs):,.1f} {self.unit}"
            + (f"\n  {self.note}" if self.note else "")
        )
