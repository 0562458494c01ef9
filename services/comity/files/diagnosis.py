"""Everything that is wrong with input that was refused.

Validation stops at the first faulty part, and the engine checks references only in input of the
right shape. So that one run shows all faults, each faulty part is set aside and the rest is
checked. What hangs on a part that was set aside is passed over: one slip should not bring a page of
errors.
"""

from collections.abc import Callable, Mapping, Set
from contextlib import suppress
from typing import Any

from pydantic import BaseModel

from comity.files.scenario import point_candidates
from comity_contracts.deal import Clause, Deal, Option, Settings
from comity_contracts.ids import fold
from comity_contracts.limits import MAX_CANDIDATES, MAX_CLAUSES, MAX_OPTIONS, MAX_PARTIES
from comity_contracts.model import M, validate
from comity_contracts.playbook import Playbook, Position, ScenarioFile
from comity_contracts.problems import BadInput, Path, Problem, Problems
from comity_engine import PointDeal, check_requirements, point_deal, point_playbook, point_playbooks

_NAMELESS = Option(id="?")
_PLACEHOLDER = Clause(id="?", options=[_NAMELESS])


def problems_of(model: type[BaseModel], data: object, deal: PointDeal | None) -> list[Problem]:
    """For a scenario, a deal, or a playbook with the `deal` that it must fit."""
    diagnosis = _Diagnosis()
    with suppress(BadInput):  # raised once there are too many problems to go on
        if not isinstance(data, Mapping):
            diagnosis.sound(model, data, ())
        elif model is Playbook:
            playbook = diagnosis.playbook(data, ())
            if deal is not None:
                diagnosis.check(lambda: point_playbook(deal, playbook), clause_at=1)
        else:
            diagnosis.deal_or_scenario(model, data)
    problems = diagnosis.problems
    # A newer version explains every other fault.
    return [problem for problem in problems if problem.path == ("version",)] or problems


def _is_list(part: object, limit: int) -> bool:
    return isinstance(part, list | tuple) and 0 < len(part) <= limit


def _is_mapping(part: object, limit: int) -> bool:
    return isinstance(part, Mapping) and len(part) <= limit


class _Diagnosis:
    def __init__(self) -> None:
        self.problems = Problems()
        self.set_aside: set[Path] = set()
        self.unsound_clauses: set[str] = set()

    def sound(
        self, model: type[M], data: Any, path: Path, needs: Set[str] = frozenset()
    ) -> M | None:
        """A part without its faulty fields, unless it `needs` one of them."""
        try:
            return validate(model, data)
        except BadInput as error:
            self.problems.add_all(error.under(*path))
            faulty = {problem.path[0] for problem in error.problems if problem.path}
        if isinstance(data, Mapping) and not faulty & needs:
            with suppress(BadInput):
                return validate(model, {key: data[key] for key in data if key not in faulty})
        return None

    def check(self, references: Callable[[], object], clause_at: int) -> None:
        """`clause_at` is the step of a problem's path that names the clause."""
        try:
            references()
        except BadInput as error:
            for problem in error.problems:
                path = problem.path
                if any(path[:depth] in self.set_aside for depth in range(len(path) + 1)):
                    continue
                if path[clause_at - 1 : clause_at] == ("require",) and self.unsound_clauses:
                    continue
                if len(path) <= clause_at or fold(str(path[clause_at])) not in self.unsound_clauses:
                    self.problems.add_all([problem])

    def deal_or_scenario(self, model: type[BaseModel], data: Mapping[str, Any]) -> None:
        head = dict(data)
        clauses: list[Clause | None] = []
        playbooks = None
        if _is_list(data.get("clauses"), MAX_CLAUSES):
            head["clauses"] = [_PLACEHOLDER]
            clauses = [self.clause(each, ("clauses", n)) for n, each in enumerate(data["clauses"])]
        if issubclass(model, ScenarioFile) and _is_mapping(data.get("playbooks"), MAX_PARTIES):
            head["playbooks"] = {}
            playbooks = {
                str(party): self.playbook(each, ("playbooks", str(party)))
                for party, each in data["playbooks"].items()
            }
        candidates = self.candidates(head) if issubclass(model, ScenarioFile) else {}
        sound_head = self.sound(model, head, ())
        if not clauses or any(problem.path[:1] in ((), ("parties",)) for problem in self.problems):
            return
        deal = self.sound_deal([str(party) for party in data["parties"]], clauses)
        if deal is not None and isinstance(sound_head, Deal):
            self.check(lambda: check_requirements(deal, sound_head.require), clause_at=1)
        if deal is None or candidates is None:
            return
        self.check(lambda: point_candidates(deal, candidates), clause_at=4)
        # Faulty candidates leave in doubt whose playbook is needed.
        is_tender = len(candidates) == 1 and len(deal.parties.names) == 2
        but_for = deal.parties.find(*candidates) if is_tender else None
        if playbooks is not None and (but_for is not None or not candidates):
            self.check(lambda: point_playbooks(deal, playbooks, but_for=but_for), clause_at=3)

    def candidates(self, head: dict[str, Any]) -> dict[str, dict[str, Playbook]] | None:
        """Takes them out of `head`, unless their shape is wrong above the playbooks."""
        given = head.get("candidates", {})
        if not _is_mapping(given, MAX_PARTIES):
            return None
        if not all(_is_mapping(each, MAX_CANDIDATES) and each for each in given.values()):
            return None
        head["candidates"] = {}
        if lone := [str(party) for party, each in given.items() if "positions" in each]:
            self.problems.add(("candidates", lone[0]), "needs a name above each playbook")
            return None
        return {
            str(party): {
                str(name): self.playbook(each, ("candidates", str(party), str(name)))
                for name, each in by_name.items()
            }
            for party, by_name in given.items()
        }

    def clause(self, data: Any, path: Path) -> Clause | None:
        """The clause, or a placeholder with its id, or nothing if not even that can be made out."""
        is_sound = True
        if isinstance(data, Mapping) and _is_list(data.get("options"), MAX_OPTIONS):
            given = enumerate(data["options"])
            options = [self.option(each, (*path, "options", index)) for index, each in given]
            is_sound = all(option is not _NAMELESS for option in options)
            data = {**data, "options": options}
        clause = self.sound(Clause, data, path, {"options", "ordered", "min", "max", "step"})
        if clause is not None and is_sound:
            return clause
        has_id = isinstance(data, Mapping) and isinstance(data.get("id"), str | int)
        return self.placeholder(str(data["id"])) if has_id else None

    def option(self, data: object, path: Path) -> object:
        if isinstance(data, str | Option):
            return data
        if not isinstance(data, Mapping):
            return self.sound(Option, {"id": data}, path) or _NAMELESS
        option = self.sound(Option, data, path)
        if option and option.bias is None and _is_mapping(data.get("bias"), MAX_PARTIES):
            # A faulty figure should not hide a misnamed party beside it.
            return option.model_copy(update={"bias": dict.fromkeys(map(str, data["bias"]), 0)})
        return option or _NAMELESS

    def placeholder(self, clause_id: str) -> Clause:
        self.unsound_clauses.add(fold(clause_id))
        return _PLACEHOLDER.model_copy(update={"id": clause_id})

    def sound_deal(self, parties: list[str], given: list[Clause | None]) -> PointDeal | None:
        """Checks the deal's references, and gives as much of it as playbooks can be held to."""
        nameless = {index for index, clause in enumerate(given) if clause is None}
        clauses = [each or self.placeholder(f"\0{index}") for index, each in enumerate(given)]
        try:
            deal = _pointed(parties, clauses)
        except BadInput as error:
            self.problems.add_all(error.problems)
            for path in (problem.path for problem in error.problems):
                if path[0] == "clauses":
                    clause = clauses[int(path[1])]
                    is_bias = path[4:5] == ("bias",)
                    clauses[int(path[1])] = (
                        _unbiased(clause) if is_bias else self.placeholder(clause.id)
                    )
        else:
            if not nameless:
                return deal
        named = {fold(each.id): each for index, each in enumerate(clauses) if index not in nameless}
        named.pop("", None)
        distinct = {fold(party): party for party in parties if party.strip()}
        with suppress(BadInput):
            return _pointed(list(distinct.values()), list(named.values()))
        return None

    def playbook(self, data: Any, path: Path) -> Playbook:
        if isinstance(data, Playbook):
            return data
        if not (isinstance(data, Mapping) and _is_mapping(data.get("positions"), MAX_CLAUSES)):
            self.sound(Playbook, data, path)
            self.set_aside.add(path)
            return Playbook.model_construct(positions={})
        head = self.sound(Playbook, {**data, "positions": {}}, path)
        positions = {}
        for clause, given in data["positions"].items():
            place = (*path, "positions", str(clause))
            spelled_out = given if isinstance(given, Mapping | Position) else {"prefer": given}
            position = self.sound(Position, spelled_out, place, {"prefer", "scores"})
            if position is None:
                self.set_aside.add(place)
            positions[str(clause)] = position or Position()
        return Playbook.model_construct(positions=positions, require=head.require if head else None)


def _pointed(parties: list[str], clauses: list[Clause]) -> PointDeal:
    return point_deal(Deal.model_construct(parties=parties, clauses=clauses, settings=Settings()))


def _unbiased(clause: Clause) -> Clause:
    options = [Option.model_construct(id=option.id) for option in clause.options or ()]
    return clause.model_copy(update={"options": options})
