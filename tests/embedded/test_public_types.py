"""Every type that a public function takes or gives is exported, has a repr, and can be pickled."""

import dataclasses
import inspect
import pickle
import subprocess
import sys
from importlib.metadata import version
from typing import get_args, get_origin, get_type_hints

import pytest
from pydantic import BaseModel

import comity
from comity.embedded import play
from tests.embedded.order import ORDER, SEALED
from tests.simulation.mediator import Mediator

EXPORTED = [getattr(comity, name) for name in comity.__all__]
OPAQUE = {comity.Story}
"""It is handed from `replay` to a report as it is. Its parts are the engine's own."""
CONNECTIONS = {comity.Agent, comity.Client}


def is_ours(thing):
    return getattr(thing, "__module__", "").startswith("comity")


def types_in(hint):
    if isinstance(hint, list):  # the parameters of a `Callable`
        return {found for each in hint for found in types_in(each)}
    origin = get_origin(hint) or hint
    origin = getattr(origin, "__pydantic_generic_metadata__", {}).get("origin") or origin
    own = {origin} if inspect.isclass(origin) and is_ours(origin) else set()
    return own | types_in(list(get_args(hint)))


def hints_of(public):
    if inspect.isfunction(public):
        return list(get_type_hints(public).values())
    if not inspect.isclass(public):
        return [public]
    if issubclass(public, BaseModel):
        hints = [field.annotation for field in public.model_fields.values()]
    else:
        hints = list(get_type_hints(public).values())
    for name, member in inspect.getmembers_static(public):
        function = getattr(member, "fget", getattr(member, "__func__", member))
        is_public = not name.startswith("_") or (name == "__init__" and public in CONNECTIONS)
        if is_public and inspect.isfunction(function) and is_ours(function):
            hints += hints_of(function) if name != "in_points" else []
    return hints


def parts_of(value):
    yield value
    if isinstance(value, BaseModel) or dataclasses.is_dataclass(value):
        names = dict(value) if isinstance(value, BaseModel) else value.__dataclass_fields__
        value = [getattr(value, name) for name in names]
    if isinstance(value, dict | list | tuple):
        for part in value.values() if isinstance(value, dict) else value:
            yield from parts_of(part)


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    queries, log = [], tmp_path_factory.mktemp("samples") / "log"

    def note(query):
        queries.append(query)
        return comity.concede(query)

    comity.negotiate(ORDER, {"buyer": note}, log=log)
    drafts, changed = [], ORDER["playbooks"]["buyer"] | {"walk_away": 1}

    def approve(draft):
        drafts.append(draft)
        return draft.number > 1 or comity.Counter(changed)

    approved = play(comity.load(ORDER), approvals={"buyer": approve})
    replay = comity.replay(log, settings={"max_rounds": 1}, until=1)
    log.write_text("{")
    mediator, deal = Mediator(), comity.load_deal(ORDER)
    mediator.negotiate()
    events = comity.Invitation, comity.Closing, comity.Agreement, comity.Receipt
    events = [model(**mediator.events(model.__name__.lower())[0]) for model in events]
    whole = [
        *(drafts, approved.outcome.history, approved.certificate(), comity.Counter(changed)),
        comity.verify(approved.certificate()),
        *(comity.load(ORDER), deal, queries, replay, replay.first.outcome.history, events),
        *(comity.replay(log), comity.PartyLeft(1, "buyer"), comity.Negotiation(events[-1])),
        *(comity.Problem(("a",), "is wrong"), comity.BadInput.at(("a",), "is wrong")),
        *(comity.Refused("busy", "later"), comity.StrategyError("x"), comity.Withdraw()),
        *(comity.BusError("x"), comity.ComityError("x"), comity.DeadlineMissed(1, "buyer")),
    ]
    return [part for part in parts_of(whole) if is_ours(type(part))]


def test_every_type_in_a_public_signature_is_exported():
    hints = [hints_of(each) for each in EXPORTED if each not in OPAQUE]
    named = types_in(hints)

    assert {comity.Position, comity.DateAsk, comity.DeadlineMissed, comity.Shift} <= named
    assert [each for each in named if each not in EXPORTED] == []


def test_every_exported_class_has_a_sample_below(samples):
    classes = {each for each in EXPORTED if isinstance(each, type) and is_ours(each)}

    sampled = types_in([type(sample) for sample in samples])
    assert classes - sampled == CONNECTIONS | {
        comity.Conditional,
        comity.Hold,
    }  # a dict, and a constant


def test_each_comes_back_from_a_pickle_as_it_was(samples):
    for sample in samples:
        twin = pickle.loads(pickle.dumps(sample))
        assert (type(twin), repr(twin)) == (type(sample), repr(sample))
        if isinstance(sample, BaseModel | tuple):
            assert twin == sample


def test_each_repr_says_what_it_is_and_shows_nothing_sealed(samples):
    agent = comity.Agent(ORDER, party="buyer", playbook=ORDER["playbooks"]["buyer"])
    for sample in *samples, agent, comity.Client():
        assert repr(sample).startswith(f"{type(sample).__name__}(")
        assert " at 0x" not in repr(sample)
        shown = repr(sample) + str(sample)
        assert [value for value in SEALED if value in shown] == []


def test_another_process_can_read_a_query_and_play_a_scenario(samples):
    query, scenario = (
        next(each for each in samples if type(each) is kind)
        for kind in (comity.Query, comity.Scenario)
    )
    program = """import comity, pickle, sys
query, scenario = pickle.load(sys.stdin.buffer)
pickle.dump((comity.concede(query), comity.negotiate(scenario)), sys.stdout.buffer)"""

    sent = pickle.dumps((query, scenario))
    done = subprocess.run([sys.executable, "-c", program], input=sent, stdout=subprocess.PIPE)

    assert pickle.loads(done.stdout) == (comity.concede(query), comity.negotiate(scenario))


async def test_an_unpickled_negotiation_says_how_to_get_its_result(samples):
    [negotiation] = [each for each in samples if isinstance(each, comity.Negotiation)]

    with pytest.raises(comity.BusError, match=r"client\.result\(id\)"):
        await pickle.loads(pickle.dumps(negotiation)).result()


def test_the_version_is_the_packages_and_needs_no_slow_import():
    program = "import comity, sys; print(comity.__version__, 'pydantic' in sys.modules)"

    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)

    assert done.stdout.split() == [version("comity"), "False"]
