"""The rules once more, read word for word: fractions, loops over every point, no shortcuts.

It shares no code with the engine, so the two can check each other.
"""

import re
from datetime import date
from fractions import Fraction as F
from functools import partial
from itertools import product
from math import ceil, floor

from tests.rig.scenarios import is_date, values


def half_up(number, places=0):
    return F(floor(number * 10**places + F(1, 2)), 10**places)


def round_up(number, places):
    return F(ceil(number * 10**places), 10**places)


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


def compiled(requirement):
    """As Python, with exact numbers, and dates as counts of days."""
    if isinstance(requirement, dict):
        requirement = "not ({if}) or ({then})".format_map(requirement)
    days = re.sub(r"\d{4}-\d\d-\d\d", lambda day: str(_day(day[0])), requirement)
    return compile(re.sub(r"\b\d+\.\d+", r"F('\g<0>')", days), "requirement", "eval")


def _day(text):
    return date.fromisoformat(text).toordinal()


class Side:
    """One party on one clause."""

    def __init__(self, party, clause, position, version, awards=False):
        names, self.version, self.is_number = values(clause), version, "options" not in clause
        self.party, self.last, self.ordered = party, len(names) - 1, clause.get("ordered", True)
        low = names.index(position.get("min", names[0]))
        high = names.index(position.get("max", names[-1]))
        listed = set(position.get("acceptable", names))
        self.limits = [point for point in range(low, high + 1) if names[point] in listed]
        self.scores = [F(position["scores"][n]) for n in names] if "scores" in position else None
        self._read_preference(position, names)
        self.priority = F(position.get("priority", 1))
        self.firmness = position.get("firmness", 3 if self.priority else 1)
        self.group = 5 - self.firmness
        biases = [F(o.get("bias", {}).get(party, 0)) for o in clause.get("options", [])]
        self.bias = [half_up(abs(b), 3) * (-1 if b < 0 else 1) for b in biases] or [0] * len(names)
        self.low, self.high = self.first, self.second
        self.concessions, self.final = 0, False
        has_one_limit = ("min" in position) != ("max" in position)
        is_one_point = not isinstance(position.get("prefer"), list)
        self.gains = awards and self.is_number and has_one_limit and is_one_point
        self.satisfaction = [self._satisfaction(point) for point in range(len(names))]

    def _read_preference(self, position, names):
        """It runs from `first` to `second`. A side is -1 or 1, and has a room if it has a limit."""
        prefer = position.get("prefer")
        if isinstance(prefer, list):
            self.first, self.second = map(names.index, prefer)
        elif prefer is None:
            self.first = self.second = min(self.limits, key=lambda p: (-self.scores[p], p))
        else:
            self.first = self.second = names.index(prefer)
        self.aim, self.room = (self.first + self.second) // 2, {}
        if self.version == 1:
            return
        below, above = 0 not in self.limits, self.last not in self.limits
        if self.is_number:
            below, above = "min" in position, "max" in position
            if above and not below and not isinstance(prefer, list):
                self.first = 0
            if below and not above and not isinstance(prefer, list):
                self.second = self.last
        if below:
            self.room[-1] = self.first - min(self.limits)
        if above:
            self.room[1] = max(self.limits) - self.second

    def side_of(self, point):
        return (point > self.second) - (point < self.first)

    def length(self, side):
        return (self.is_number and self.room.get(side)) or self.last or 1

    def _satisfaction(self, point):
        distance = max(0, self.first - point, point - self.second)
        closeness = 1 - F(distance, self.length(self.side_of(point)))
        if not self.ordered:
            closeness = int(point == self.aim)
        exact = min(100, max(0, 100 * (closeness + self.bias[point] * F("0.15"))))
        exact = self.scores[point] if self.scores else exact
        if self.gains and not distance and point != self.aim:
            exact = 100 + F(100 * abs(point - self.aim), self.last)
        return half_up(exact, 2) if self.version == 1 else round_up(exact, 9)

    def reach(self, side, spread):
        if self.room.get(side, spread) >= spread:
            return int(half_up(F(spread * self.group, 4)))
        concession = ceil(F(spread, 4))
        return int(half_up(F(self.room[side] * self.group, 4))) // concession * concession


class Clause:
    def __init__(self, clause, scenario, version=2, kept=None, awarding=None):
        self.id, self.names, self.is_number = clause["id"], values(clause), "options" not in clause
        self.ordered, self.version = clause.get("ordered", True), version
        read = _day if is_date(clause) else F if self.is_number else str
        self.values = list(map(read, self.names))
        self.sides = {
            party: Side(party, clause, playbook["positions"][self.id], version, party == awarding)
            for party, playbook in sorted(scenario["playbooks"].items())
        }
        self.all = list(self.sides.values())
        self.feasible = sorted(set.intersection(*[set(side.limits) for side in self.all]))
        if kept in self.names and self.names.index(kept) in self.feasible:
            self.feasible = [self.names.index(kept)]
        self.aims = [side.aim for side in self.all]
        self.spread = max(0, max(s.first for s in self.all) - min(s.second for s in self.all))
        self.flipped_to = None
        if self.feasible:
            self._weigh()

    def stretch(self, sides):
        """The lowest high end and the highest low end, moved in among the feasible points."""
        ends = min(side.second for side in sides), max(side.first for side in sides)
        return [min(max(end, self.feasible[0]), self.feasible[-1]) for end in ends]

    def _weigh(self):
        low, high = self.stretch(self.all)
        for side in self.all:
            is_moved = self.version > 1 and self.spread and self.ordered
            side.wish = min(max(side.aim, low), high) if is_moved else side.aim
            side.stake = F(side.firmness, 5) * F("0.6") + abs(side.bias[side.wish]) * F("0.4")
        self.wishes = [side.wish for side in self.all]
        is_settled = len(set(self.wishes if self.ordered else self.feasible)) == 1
        self.disputed = self.spread > 0 and not (is_settled and self.version > 1)
        self.top = min(self.all, key=lambda side: (-side.stake, side.party))
        self.dissenters = [side for side in self.all if side.wish != self.top.wish]
        self.margin = self.top.stake - max([s.stake for s in self.dissenters] or [self.top.stake])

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
            low = min(me.low, max(low, min(me.limits), me.first - me.reach(-1, self.spread)))
            high = max(me.high, min(high, max(me.limits), me.second + me.reach(1, self.spread)))
            me.final = (low, high) == (me.low, me.high)
            me.concessions += not me.final
            me.low, me.high = low, high
        return [(self.id, me.party, *ask, me.low, me.high) for me, *ask in asks]

    def resolve(self, similar_stakes):
        zone = [p for p in self.feasible if all(s.low <= p <= s.high for s in self.all)]
        self.converged = bool(zone)
        self.leader = self.top.party if self.disputed and self.margin >= similar_stakes else None
        self.rule, self.tied = self._rule(zone)
        self.point = self.tied[0]

    def _rule(self, zone):
        top, candidates = self.top, zone or self.feasible
        firm = [side for side in self.dissenters if side.firmness >= 3]
        if not self.spread and not zone:  # a kept term, outside the preferences
            return "limits", self.feasible
        if not self.spread:
            return "unanimous", least(zone, lambda p: abs(p - mean(self.aims)))
        if not self.disputed:
            return "limits", [top.wish] if self.ordered else self.feasible
        if len(zone) == 1:
            return "overlap", zone
        if self.leader is None and not self.ordered:
            return "balanced", self.by_merit(lambda p: min(s.satisfaction[p] for s in self.all))
        if self.leader is None:
            inside = [p for p in candidates if min(self.wishes) <= p <= max(self.wishes)]
            return "balanced", least(
                inside or candidates,
                lambda p: (
                    max(abs(side.bias[p]) for side in self.all),
                    abs(p - mean(self.wishes)),
                    abs(p - top.wish) if self.margin else 0,
                ),
            )
        if not firm and not self.ordered:
            return "winner", self.by_merit(lambda p: top.satisfaction[p])
        if not firm:
            return "winner", least(candidates, lambda p: abs(p - top.wish))
        if not self.ordered:
            return "compromise", self.by_merit(
                lambda p: 7 * top.satisfaction[p] + 3 * mean(s.satisfaction[p] for s in firm)
            )
        spot = top.wish + F("0.3") * (mean(side.wish for side in firm) - top.wish)
        return "compromise", least(candidates, lambda p: (abs(p - spot), abs(p - top.wish)))

    def by_merit(self, merit):
        return least(
            self.feasible, lambda p: (-merit(p), -sum(s.satisfaction[p] for s in self.all))
        )

    def nearest(self, target):
        return min(self.feasible, key=lambda point: (abs(point - target), point))

    def searched_points(self, policy):
        """In the order that breaks ties."""
        points, at = self.feasible, None if policy == "maxmin" else self.point
        if self.is_number and self.version > 1:
            return sorted(
                points, key=lambda p: (at is not None and abs(p - at), abs(p - mean(self.aims)), p)
            )
        if self.is_number and len(points) > 201:
            marks = {self.point, *map(self.nearest, self.aims)}
            low, high = min(marks), max(marks)
            points = marks | {floor(low + F(n, 200) * (high - low)) for n in range(201)}

        def rank(point):
            each = [side.satisfaction[point] for side in self.all]
            from_mean = self.version > 1 and self.ordered and abs(point - mean(self.aims))
            return point != at, -min(each), -sum(each), -self.aims.count(point), from_mean, point

        return sorted(points, key=rank)


def least(points, key):
    ranks = {point: key(point) for point in points}
    lowest = min(ranks.values())
    return [point for point in points if ranks[point] == lowest]


class Book:
    """`outcome` has the fields that the rules fix, and `asks` every concession.

    After a counter there are `kept` terms by clause, and `floors` by party. In a tender one party
    is `awarding`, and `keeps_bid` tells whether some points give it the best other bid.
    """

    def __init__(self, scenario, version=2, kept=(), floors=(), awarding=None, keeps_bid=None):
        kept, floors, self.keeps_bid = dict(kept), dict(floors), keeps_bid
        defaults = {"similar_stakes": "0.10", "swing_margin": "0.25", "fairness_gap": 15}
        defaults |= {"max_rounds": 500, "rigidity_cost": 15}
        self.settings, self.version = defaults | scenario.get("settings", {}), version
        self.parties = sorted(scenario["parties"])
        walk_aways = {p: F(book.get("walk_away", 0)) for p, book in scenario["playbooks"].items()}
        self.floors = [max(walk_aways[p], floors.get(p, 0)) for p in self.parties]
        self.clauses = [
            Clause(c, scenario, version, kept.get(c["id"]), awarding) for c in scenario["clauses"]
        ]
        self.weight = {p: sum(c.sides[p].priority for c in self.clauses) for p in self.parties}
        owners = scenario, *scenario["playbooks"].values()
        self.requirements = [compiled(each) for one in owners for each in one.get("require", [])]
        self.asks = []
        self.outcome = self._decide()

    def overall(self, points):
        pairs = list(zip(self.clauses, points, strict=True))
        return [
            sum(c.sides[p].priority * c.sides[p].satisfaction[at] for c, at in pairs)
            / self.weight[p]
            for p in self.parties
        ]

    def meets_requirements(self, points):
        terms = {c.id: c.values[at] for c, at in zip(self.clauses, points, strict=True)}
        return all(eval(each, {"F": F}, terms) for each in self.requirements)

    def allowed(self):
        """Every combination that keeps all limits and requirements."""
        every = product(*[clause.feasible for clause in self.clauses])
        return list(filter(self.meets_requirements, every))

    def _possible(self):
        if self.version == 1:
            return [100] * len(self.parties)
        if self.requirements:
            return list(map(max, zip(*map(self.overall, self.allowed()), strict=True)))
        return [
            self.overall(
                [max(c.feasible, key=c.sides[p].satisfaction.__getitem__) for c in self.clauses]
            )[n]
            for n, p in enumerate(self.parties)
        ]

    def shares(self, points):
        pairs = zip(self.overall(points), self.possible, strict=True)
        return [100 * x / possible if possible else 100 for x, possible in pairs]

    def _charge(self, party):
        sides = [c.sides[party] for c in self.in_the_pass if c.sides[party].priority]
        if not sides or self.version == 1:
            return 0
        return max(0, F(self.settings["rigidity_cost"]) * (mean(s.firmness for s in sides) - 3))

    def _standings(self, clause=None, point=None):
        """As things are, or with one clause moved."""
        shares = self.shares([point if c is clause else c.point for c in self.clauses])
        pairs = zip(self.parties, shares, strict=True)
        return {party: half_up(share + self._charge(party), 2) for party, share in pairs}

    def _fairness(self, clause=None, point=None):
        each = list(self._standings(clause, point).values())
        return min(each), -each.count(min(each))

    def _decide(self):
        if blocked := [clause.id for clause in self.clauses if not clause.feasible]:
            return {"status": "no_deal", "reason": "limits", "blocked": blocked, "rounds": 0}
        rounds = 0
        while rounds < self.settings["max_rounds"]:
            if not (asks := [ask for clause in self.clauses for ask in clause.play_round()]):
                break
            rounds += 1
            self.asks += [(rounds, *ask) for ask in asks]
        self.possible = self._possible()
        if not self.possible:
            return {"status": "no_deal", "reason": "requirements", "rounds": rounds}
        self._by_stake()
        points = self._search(self.settings.get("policy", "stake"))
        if points is None:
            return {"status": "no_deal", "reason": "walk_away", "blocked": [], "rounds": rounds}
        pairs = list(zip(self.clauses, points, strict=True))
        overall = zip(self.parties, self.overall(points), strict=True)
        return {
            "status": "agreed",
            "rounds": rounds,
            "terms": {clause.id: clause.names[point] for clause, point in pairs},
            "satisfaction": {party: float(half_up(x, 2)) for party, x in overall},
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

    def _by_stake(self):
        for clause in self.clauses:
            clause.resolve(F(self.settings["similar_stakes"]))
        disputed = [clause for clause in self.clauses if clause.disputed]
        limited = any(c.is_number and side.room for c in disputed for side in c.all)
        self.in_the_pass = disputed if len(disputed) > 1 or limited else []
        for clause in self.clauses if self.version > 1 else ():
            clause.point = max(clause.tied, key=lambda p, c=clause: (self._fairness(c, p), -p))
        while self.in_the_pass and self._flip():
            pass

    def _flip(self):
        disputed, now = self.in_the_pass, self._standings()
        excess = max(now.values()) - min(now.values()) - F(self.settings["fairness_gap"])
        if excess <= 0:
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
            stop = clause.by_merit(mine.satisfaction.__getitem__)[0]
            if clause.ordered:
                goal, start = clause.nearest(mine.wish), clause.point
                toward = 1 if goal > start else -1
                rate = self._rate(mine, mine.side_of(start)) + self._rate(theirs, toward)
                way = [p for p in clause.feasible if min(start, goal) <= p <= max(start, goal)]
                far = [p for p in way if rate and abs(p - start) >= ceil(excess / rate)]
                stop = min(far, key=lambda point: abs(point - start), default=goal)
            if self._fairness(clause, stop) > self._fairness():
                clause.point, clause.flipped_to = stop, poor
                return True
        return False

    def _rate(self, one, side):
        possible = self.possible[self.parties.index(one.party)]
        scale = 100 / F(possible) if possible else 0
        return 100 * scale * one.priority / self.weight[one.party] / one.length(side)

    def is_a_deal(self, points):
        if self.keeps_bid and not self.keeps_bid(points):
            return False
        pairs = zip(self.overall(points), self.floors, strict=True)
        return all(x >= floor for x, floor in pairs) and self.meets_requirements(points)

    def _search(self, policy):
        by_stake = [clause.point for clause in self.clauses]
        if policy == "stake" and self.is_a_deal(by_stake):
            return by_stake
        if not self.meets_requirements(by_stake):
            policy = "maxmin"
        baseline = [0] * len(self.parties) if policy == "maxmin" else self.shares(by_stake)
        best = measure = None
        for points in product(*[clause.searched_points(policy) for clause in self.clauses]):
            if self.is_a_deal(points):
                gains = [x - base for x, base in zip(self.shares(points), baseline, strict=True)]
                mine = min(gains), sum(gains)
                if self.version > 1:
                    mine = tuple(half_up(figure, 6) for figure in mine)
                if best is None or mine > measure:
                    best, measure = points, mine
        return best


class Approval:
    """Drafts. An answer is `accept`, `reject`, `hold`, or a playbook with the clauses to reopen.

    `sent` has each draft's outcome, and `end` is set once there is one.
    """

    def __init__(self, scenario, approvers, book=Book):
        self.book = book
        self.scenario, self.approvers = scenario, set(approvers)
        self.sent, self.playbooks_of, self.is_repeat, self.end = [], [], [], None
        first = book(scenario)
        self.rounds = first.outcome["rounds"]
        if first.outcome["status"] == "no_deal":
            self.end = first.outcome
            return
        points = [c.names.index(first.outcome["terms"][c.id]) for c in first.clauses]
        figures = zip(first.parties, first.overall(points), strict=True)
        self.floors = {party: x for party, x in figures if party not in self.approvers}
        self._send(first.outcome, scenario["playbooks"], is_repeat=False)
        if not self.approvers:
            self.end = first.outcome

    def _send(self, outcome, playbooks, is_repeat):
        self.sent.append(outcome | {"rounds": self.rounds})
        self.playbooks_of.append(playbooks)
        self.is_repeat.append(is_repeat)
        self.answers = {}

    def _meaning(self, party, playbook):
        sides = [
            Side(party, c, playbook["positions"][c["id"]], 2) for c in self.scenario["clauses"]
        ]
        positions = [
            (s.first, s.second, s.aim, s.limits, s.room, s.scores, s.firmness, s.priority)
            for s in sides
        ]
        requirements = set(map(str, playbook.get("require", [])))
        return positions, F(playbook.get("walk_away", 0)), requirements

    def is_refused(self, party, answer):
        if party not in self.approvers or party in self.answers:
            return True
        if answer == "hold":
            return len(self.sent) == 1 or self.is_repeat[-1]
        if answer in ("accept", "reject"):
            return False
        before = self._meaning(party, self.playbooks_of[-1][party])
        most = self.scenario["settings"].get("max_drafts", 3)
        return len(self.sent) >= most or self._meaning(party, answer[0]) == before

    def take(self, party, answer):
        self.answers[party] = answer
        if answer == "reject":
            self._no_deal("rejected", [party])
        elif self.answers.keys() == self.approvers:
            self._after_all_answers()

    def time_up(self):
        self._no_deal("timeout", sorted(self.approvers - self.answers.keys()))

    def _no_deal(self, reason, by):
        self.end = {"status": "no_deal", "reason": reason, "by": by, "rounds": self.rounds}

    def _after_all_answers(self):
        counters = {p: each for p, each in self.answers.items() if isinstance(each, tuple)}
        if "hold" in self.answers.values():
            self._send(self.sent[-2], self.playbooks_of[-2], is_repeat=True)
        elif not counters:
            self.end = self.sent[-1]
        else:
            playbooks = self.playbooks_of[-1] | {p: each[0] for p, each in counters.items()}
            kept = {
                clause: term
                for clause, term in self.sent[-1]["terms"].items()
                if all(named is not None and clause not in named for _, named in counters.values())
            }
            settings = self.scenario["settings"] | {"max_rounds": 0}
            scenario = self.scenario | {"playbooks": playbooks, "settings": settings}
            outcome = self.book(scenario, 2, kept, self.floors).outcome
            if outcome["status"] == "agreed":
                self._send(outcome, playbooks, is_repeat=False)
            else:
                self._send(self.sent[-1], self.playbooks_of[-1], is_repeat=True)


class Award:
    """One award of a tender, among the candidates that `joined`, in that order, and are still in.

    `approvers` may name the awarding party and candidates. With no bids, there is no `winner`.
    """

    def __init__(self, scenario, joined, approvers=()):
        [(self.party, candidates)] = scenario["candidates"].items()
        [self.awarding] = scenario["playbooks"]
        settings = scenario["settings"] | {"max_rounds": 0}
        deals = {
            name: scenario
            | {"settings": settings}
            | {"playbooks": scenario["playbooks"] | {self.party: candidates[name]}}
            for name in joined
        }
        books = {name: Book(deal, awarding=self.awarding) for name, deal in deals.items()}
        every = {name: self._bid(book) for name, book in books.items()}
        self.bids = {name: bid for name, bid in every.items() if bid is not None}
        self.winner = max(self.bids, key=lambda name: half_up(self.bids[name], 6), default=None)
        if self.winner is None:
            return
        is_bound = self.winner not in approvers
        rivals = [
            bid
            for name, bid in self.bids.items()
            if name != self.winner and not (is_bound and name in approvers)
        ]
        self.floor = min(max(rivals, default=0), self.bids[self.winner])

        def keeps_bid(points):
            return self._satisfaction(books[self.winner], points) >= self.floor

        asked = {self.awarding} & set(approvers) | (set() if is_bound else {self.party})
        book = partial(Book, awarding=self.awarding, keeps_bid=keeps_bid)
        self.approval = Approval(deals[self.winner], asked, book)

    def _satisfaction(self, book, points):
        return book.overall(points)[book.parties.index(self.awarding)]

    def _bid(self, book):
        deals = filter(book.is_a_deal, product(*[clause.feasible for clause in book.clauses]))
        return max((self._satisfaction(book, points) for points in deals), default=None)
