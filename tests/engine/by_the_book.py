"""The rules once more, read word for word: fractions, loops over every point, no shortcuts.

It shares no code with the engine, so the two can check each other.
"""

from fractions import Fraction as F
from itertools import product
from math import ceil, floor

from tests.rig.scenarios import values


def half_up(number, places=0):
    return F(floor(number * 10**places + F(1, 2)), 10**places)


def mean(numbers):
    numbers = list(numbers)
    return F(sum(numbers), len(numbers))


def four_steps(me, others):
    """`others` are the other members of the lowest set. None means hold."""
    if not others:
        return "overlap"
    if any(other.group > me.group for other in others):
        return None
    others = [other for other in others if other.group == me.group]
    if not others:
        return "flexibility"
    if any(other.distance > me.distance for other in others):
        return None
    others = [other for other in others if other.distance == me.distance]
    if not others:
        return "distance"
    return None if any(other.concessions < me.concessions for other in others) else "concessions"


class Side:
    """One party on one clause."""

    def __init__(self, party, clause, position):
        names = values(clause)
        self.party, self.last, self.ordered = party, len(names) - 1, clause.get("ordered", True)
        low = names.index(position.get("min", names[0]))
        high = names.index(position.get("max", names[-1]))
        listed = position.get("acceptable", names)
        self.limits = [point for point in range(low, high + 1) if names[point] in listed]
        self.scores = [F(position["scores"][n]) for n in names] if "scores" in position else None
        if "prefer" in position:
            self.prefer = names.index(position["prefer"])
        else:
            self.prefer = min(self.limits, key=lambda point: (-self.scores[point], point))
        self.priority = F(position.get("priority", 1))
        self.firmness = position.get("firmness", 3 if self.priority else 1)
        self.group = 5 - self.firmness
        biases = [F(o.get("bias", {}).get(party, 0)) for o in clause.get("options", [])]
        self.bias = [half_up(abs(b), 3) * (-1 if b < 0 else 1) for b in biases] or [0] * len(names)
        self.stake = F(5 - self.group, 5) * F("0.6") + abs(self.bias[self.prefer]) * F("0.4")
        self.low = self.high = self.prefer
        self.concessions, self.final = 0, False
        self.satisfaction = [self._satisfaction(point) for point in range(len(names))]

    def _satisfaction(self, point):
        if self.scores:
            return half_up(self.scores[point], 2)
        closeness = 1 - F(abs(point - self.prefer), self.last or 1)
        if not self.ordered:
            closeness = int(point == self.prefer)
        return half_up(min(100, max(0, 100 * (closeness + self.bias[point] * F("0.15")))), 2)


class Clause:
    def __init__(self, clause, scenario):
        self.id, self.names, self.is_number = clause["id"], values(clause), "options" not in clause
        self.ordered = clause.get("ordered", True)
        self.sides = {
            party: Side(party, clause, scenario["playbooks"][party]["positions"][self.id])
            for party in sorted(scenario["parties"])
        }
        self.all = list(self.sides.values())
        self.feasible = [p for p in range(len(self.names)) if all(p in s.limits for s in self.all)]
        self.preferences = [side.prefer for side in self.all]
        self.spread = max(self.preferences) - min(self.preferences)
        self.top = min(self.all, key=lambda side: (-side.stake, side.party))
        self.dissenters = [side for side in self.all if side.prefer != self.top.prefer]
        self.margin = self.top.stake - max([s.stake for s in self.dissenters] or [self.top.stake])
        self.flipped_to = None

    def play_round(self):
        """Gives the asks, with the built-in answers taken."""
        for me in self.all:
            gaps = [max(0, s.low - me.high, me.low - s.high) for s in self.all if s is not me]
            me.overlap, me.distance = gaps.count(0), sum(gaps)
        movable = [side for side in self.all if self.ordered and side.distance and not side.final]
        lowest = [side for side in movable if side.overlap == min(s.overlap for s in movable)]
        asks, quarter = [], ceil(F(self.spread, 4))
        for me in movable:
            if reason := four_steps(me, [side for side in lowest if side is not me]):
                below = [side.high for side in self.all if side.high < me.low]
                above = [side.low for side in self.all if side.low > me.high]
                low = max(me.low - quarter, min(below)) if below else me.low
                high = min(me.high + quarter, max(above)) if above else me.high
                asks.append((me, reason, low, high))
        for me, _, low, high in asks:
            reach = int(half_up(F(self.spread * me.group, 4)))
            low = min(me.low, max(low, min(me.limits), me.prefer - reach))
            high = max(me.high, min(high, max(me.limits), me.prefer + reach))
            me.final = (low, high) == (me.low, me.high)
            me.concessions += not me.final
            me.low, me.high = low, high
        return [(self.id, me.party, *ask, me.low, me.high) for me, *ask in asks]

    def resolve(self, similar_stakes):
        zone = [p for p in self.feasible if all(s.low <= p <= s.high for s in self.all)]
        self.converged = bool(zone)
        self.leader = self.top.party if self.spread and self.margin >= similar_stakes else None
        self.rule, self.point = self._rule(zone)

    def _rule(self, zone):
        top, candidates = self.top, zone or self.feasible
        firm = [side for side in self.dissenters if side.firmness >= 3]
        if not self.spread:
            return "unanimous", top.prefer
        if len(zone) == 1:
            return "overlap", zone[0]
        if self.leader is None and not self.ordered:
            return "balanced", self.by_merit(lambda p: min(s.satisfaction[p] for s in self.all))
        if self.leader is None:
            inside = [p for p in candidates if min(self.preferences) <= p <= max(self.preferences)]
            return "balanced", min(
                inside or candidates,
                key=lambda p: (
                    max(abs(side.bias[p]) for side in self.all),
                    abs(p - mean(self.preferences)),
                    abs(p - top.prefer) if self.margin else 0,
                    p,
                ),
            )
        if not firm and not self.ordered:
            return "winner", self.by_merit(lambda p: top.satisfaction[p])
        if not firm:
            return "winner", min(candidates, key=lambda p: (abs(p - top.prefer), p))
        if not self.ordered:
            return "compromise", self.by_merit(
                lambda p: 7 * top.satisfaction[p] + 3 * mean(s.satisfaction[p] for s in firm)
            )
        spot = top.prefer + F("0.3") * (mean(side.prefer for side in firm) - top.prefer)
        return "compromise", min(candidates, key=lambda p: (abs(p - spot), abs(p - top.prefer), p))

    def by_merit(self, merit):
        return max(
            self.feasible, key=lambda p: (merit(p), sum(s.satisfaction[p] for s in self.all), -p)
        )

    def nearest(self, target):
        return min(self.feasible, key=lambda point: (abs(point - target), point))

    def searched_points(self, policy):
        """In the order that breaks ties."""
        points = self.feasible
        if self.is_number and len(points) > 201:
            marks = {self.point, *map(self.nearest, self.preferences)}
            low, high = min(marks), max(marks)
            points = marks | {floor(low + F(n, 200) * (high - low)) for n in range(201)}

        def rank(point):
            each = [side.satisfaction[point] for side in self.all]
            moves = policy != "maxmin" and point != self.point
            return moves, -min(each), -sum(each), -self.preferences.count(point), point

        return sorted(points, key=rank)


class Book:
    """`outcome` has the fields that the rules fix, and `asks` every concession."""

    def __init__(self, scenario):
        defaults = {"similar_stakes": "0.10", "swing_margin": "0.25", "fairness_gap": 15}
        self.settings = {**defaults, "max_rounds": 500, **scenario.get("settings", {})}
        self.parties = sorted(scenario["parties"])
        self.floors = [F(scenario["playbooks"][p].get("walk_away", 0)) for p in self.parties]
        self.clauses = [Clause(clause, scenario) for clause in scenario["clauses"]]
        self.weight = {p: sum(c.sides[p].priority for c in self.clauses) for p in self.parties}
        self.asks = []
        self.outcome = self._decide()

    def overall(self, points):
        pairs = list(zip(self.clauses, points, strict=True))
        return [
            sum(c.sides[p].priority * c.sides[p].satisfaction[at] for c, at in pairs)
            / self.weight[p]
            for p in self.parties
        ]

    def _rounded(self, points):
        return {p: half_up(x, 2) for p, x in zip(self.parties, self.overall(points), strict=True)}

    def _decide(self):
        if blocked := [clause.id for clause in self.clauses if not clause.feasible]:
            return {"status": "no_deal", "reason": "limits", "blocked": blocked, "rounds": 0}
        rounds = 0
        while rounds < self.settings["max_rounds"]:
            if not (asks := [ask for clause in self.clauses for ask in clause.play_round()]):
                break
            rounds += 1
            self.asks += [(rounds, *ask) for ask in asks]
        for clause in self.clauses:
            clause.resolve(F(self.settings["similar_stakes"]))
        while self._flip():
            pass
        points = self._search(self.settings.get("policy", "stake"))
        if points is None:
            return {"status": "no_deal", "reason": "walk_away", "blocked": [], "rounds": rounds}
        pairs = list(zip(self.clauses, points, strict=True))
        return {
            "status": "agreed",
            "rounds": rounds,
            "terms": {clause.id: clause.names[point] for clause, point in pairs},
            "satisfaction": {party: float(x) for party, x in self._rounded(points).items()},
            "clauses": [
                {
                    "id": clause.id,
                    "rule": clause.rule if point == clause.point else "search",
                    "converged": clause.converged,
                    "leader": clause.leader,
                    "flipped_to": clause.flipped_to if point == clause.point else None,
                    "stakes": {side.party: float(side.stake) for side in clause.all},
                }
                for clause, point in pairs
            ],
        }

    def _flip(self):
        disputed = [clause for clause in self.clauses if clause.spread]
        now = self._rounded([clause.point for clause in self.clauses])
        lowest = min(now.values())
        excess = max(now.values()) - lowest - F(self.settings["fairness_gap"])
        if len(disputed) < 2 or excess <= 0:
            return False
        poor = min(self.parties, key=lambda p: (now[p], p))
        rich = min(now, key=lambda p: (-now[p], -sum(c.sides[p].stake for c in disputed), p))
        sides = [(c, c.sides[poor], c.sides[rich]) for c in disputed]
        weight = sum(mine.priority for _, mine, _ in sides)
        leads = sum(mine.priority * (theirs.stake - mine.stake) for _, mine, theirs in sides)
        bound = F(self.settings["swing_margin"]) + (max(0, leads / weight) if weight else 0)
        swings = [s for s in sides if not s[0].flipped_to and s[1].priority and s[0].margin < bound]
        swings.sort(key=lambda s: (s[2].priority / s[1].priority, s[0].margin))
        for clause, mine, theirs in swings:
            stop = clause.by_merit(mine.satisfaction.__getitem__)
            if clause.ordered:
                goal, start = clause.nearest(mine.prefer), clause.point
                share = mine.priority / self.weight[poor] + theirs.priority / self.weight[rich]
                needed = ceil(excess / (100 * share / mine.last))
                way = [p for p in clause.feasible if min(start, goal) <= p <= max(start, goal)]
                far = [point for point in way if abs(point - start) >= needed]
                stop = min(far, key=lambda point: abs(point - start), default=goal)
            then = self._rounded([stop if c is clause else c.point for c in self.clauses])
            fewer = [*then.values()].count(lowest) < [*now.values()].count(lowest)
            if min(then.values()) > lowest or (min(then.values()) == lowest and fewer):
                clause.point, clause.flipped_to = stop, poor
                return True
        return False

    def _search(self, policy):
        def clears(each):
            return all(x >= least for x, least in zip(each, self.floors, strict=True))

        by_stake = [clause.point for clause in self.clauses]
        baseline = self.overall(by_stake)
        if policy == "stake" and clears(baseline):
            return by_stake
        if policy == "maxmin":
            baseline = [0] * len(baseline)
        best = measure = None
        for points in product(*[clause.searched_points(policy) for clause in self.clauses]):
            each = self.overall(points)
            mine = min(x - base for x, base in zip(each, baseline, strict=True)), sum(each)
            if clears(each) and (best is None or mine > measure):
                best, measure = points, mine
        return best
