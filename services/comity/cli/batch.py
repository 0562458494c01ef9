"""The scenarios of a file, played in their order. One that is refused keeps its place."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from pathlib import Path

from comity.embedded import DEFAULT_ID, play
from comity.files.document import refusal
from comity.files.load import load, read_scenarios
from comity.files.overrides import with_settings
from comity.files.read import is_batch
from comity.files.scenario import Scenario
from comity_contracts.problems import BadInput, visible
from comity_engine import Story

ScenarioLine = tuple[int, Scenario | BadInput]
"""The line in a batch, or else 0, with its scenario or what is wrong with it."""
Played = Generator[tuple[int, Story | BadInput], None, None]


def read_scenario_lines(file: Path, assignments: Sequence[str]) -> Iterator[ScenarioLine]:
    for line, each in read_scenarios(file) if is_batch(file) else [(0, load(file))]:
        yield line, each if isinstance(each, BadInput) else with_settings(each, assignments)


def play_here(scenarios: Iterable[ScenarioLine]) -> Played:
    for place, (line, each) in enumerate(scenarios, 1):
        id = f"{DEFAULT_ID}-{place}" if line else DEFAULT_ID
        yield line, each if isinstance(each, BadInput) else play(each, id=id)


def play_remotely(
    scenarios: Iterable[ScenarioLine], file: Path, kafka: str, namespace: str | None
) -> Played:
    from comity.local.remote import play_on_kafka

    # Many scenarios are under way at once, so a refusal waits here for the stories before it.
    waiting: deque[ScenarioLine] = deque()

    def valid() -> Iterator[Scenario]:
        for line, each in scenarios:
            waiting.append((line, each))
            if isinstance(each, Scenario):
                yield each

    def refusals() -> Played:
        while waiting and isinstance(error := waiting[0][1], BadInput):
            yield waiting.popleft()[0], error

    for story in play_on_kafka(valid(), kafka=kafka, namespace=namespace):
        yield from refusals()
        line, _ = waiting.popleft()
        if isinstance(story, BadInput):
            story = refusal(visible(str(file)), line, str(story))
        yield line, story
    yield from refusals()
