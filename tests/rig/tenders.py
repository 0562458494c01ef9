"""What must be true of a tender that has ended, for the simulator and the fault run."""

import json

import comity

_TOLD_TO_ALL = "cancelled", "declined", "failed"
_ENDS = {"cancel": "cancelled", "fail": "failed"}
_LEAVES = {"decline": "declined", "withdraw": "withdrawn", "reject": "rejected"}


class Course:
    """Who joined and who left, from a journal's commands. It runs no rule of the engine's."""

    def __init__(self, entries):
        opened = entries[0]["command"]
        [self.awarding], [(self.party, self.agents)] = (
            opened["agents"],
            opened["candidates"].items(),
        )
        self.own_agent, self.winner, self.awards = opened["agents"][self.awarding], None, []
        self.joins, self.left, self.reason, self.is_countered = {}, {}, None, False
        waiting = {self.awarding, *self.agents}
        for entry in entries[1:]:
            command, decision = entry["command"], entry["decision"] or {}
            type, name = command["type"], command.get("candidate") or command.get("party")
            waiting.discard(name)
            self.is_countered |= type == "counter"
            if type == "join":
                self.joins[name] = command
            elif type in _ENDS:
                self.reason = _ENDS[type]
            elif type == "resolve" and command.get("failure"):
                self.reason = "failed"
            elif type in _LEAVES:
                self._leave([name], _LEAVES[type])
            elif type == "deadline":
                self._leave(waiting, "timeout")
            elif type == "draft" and self.winner is None:
                self.winner = command["outcome"].get("winner")
                self.awards += [self.winner] if self.winner else []
            if decision.get("type") == "draft":
                waiting = {self.winner if p == self.party else p for p in decision["asked"]}

    def _leave(self, names, reason):
        if self.awarding in names:
            self.reason = reason
        else:
            self.left |= dict.fromkeys(names, reason)
            self.winner, self.is_countered = None, False

    def in_process(self, deal):
        """Among those that are still in, named so that the first to have joined comes first."""
        names = [name for name in self.joins if name in self.agents and name not in self.left]
        if self.reason or not names:
            return {"reason": self.reason or "no_bid", "winner": None, "terms": {}}
        by_rank = {f"#{rank:03}": self.joins[name] for rank, name in enumerate(names)}
        scenario = deal | {
            "playbooks": {self.awarding: self.joins[self.awarding]["playbook"]},
            "candidates": {self.party: {rank: by_rank[rank]["playbook"] for rank in by_rank}},
        }
        approvals = {rank: lambda _: True for rank in by_rank if by_rank[rank].get("approval")}
        outcome = comity.negotiate(scenario, approvals=approvals)
        ended = {
            "reason": outcome.reason,
            "winner": outcome.winner and names[int(outcome.winner[1:])],
        }
        return ended if self.is_countered else ended | {"terms": outcome.terms}


def tender_violations(entries, agreement, closings):
    """`closings` are as (agent, closing). Gives the kinds."""
    course = Course(entries)
    expected = course.in_process(entries[0]["command"]["deal"])
    if any(agreement.get(field) != value for field, value in expected.items()):
        yield "different"
    winners = [agent for agent, each in closings if each["terms"] and agent != course.own_agent]
    awarded_again = len(set(course.awards)) < len(course.awards)
    if awarded_again or set(winners) - {course.agents.get(agreement.get("winner"))}:
        yield "second award"
    if sorted(agent for agent, _ in closings) != sorted(
        [course.own_agent, *course.agents.values()]
    ):
        yield "wrong closings"
    for agent, closing in closings:
        told = agreement["reason"], agreement["terms"]
        knows = agent in (course.own_agent, course.agents.get(course.winner))
        if not knows and agreement["reason"] not in _TOLD_TO_ALL:
            told = "not_awarded", {}
        if (closing["reason"], closing["terms"]) != told:
            yield "wrong closings"
        if tells_of_a_rival(course, agent, closing):
            yield "rival told of"


def tells_of_a_rival(course, agent, event):
    rivals = [word for each in course.agents.items() if each[1] != agent for word in each]
    text = json.dumps(event)
    is_told = any(json.dumps(word) in text for word in [*rivals, "bids", "candidates"])
    return is_told and agent != course.own_agent
