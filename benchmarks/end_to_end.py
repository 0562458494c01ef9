"""The whole system's rate beside NegMAS, and its latency beside the bare bus."""

from statistics import median

from benchmarks.deployments import running
from benchmarks.peers import negmas_runs, round_trip
from benchmarks.ratios import Ratio
from benchmarks.system import system

_NEGMAS_DEALS = 3
_IDLE_DEALS = 100


class _Runs:
    """One figure of each kind for each run."""

    def __init__(self):
        self.rates, self.latencies, self.floors, self.floors_by_topic = [], [], [], []
        self.scenarios = []


async def _measure(kafka, broker_pid, runs, seed, negotiations, *, delegated):
    found = _Runs()
    async with system(kafka, broker_pid, seed, "there", "back", delegated=delegated) as whole:
        found.scenarios = whole.scenarios
        topics = [whole.deployment.topic(f"inbox.{name}") for name in ("there", "back")]
        with running(whole.deployment, "benchmarks.peers.round_trip"):
            await round_trip.median_seconds(kafka, *topics)
            for _ in range(runs):
                found.rates.append((await whole.top_rate(negotiations))[0])
                hop = await round_trip.median_seconds(kafka, *topics)
                idle = [await whole.negotiate() for _ in range(_IDLE_DEALS)]
                found.latencies.append(1000 * median(seconds for seconds, _ in idle))
                # A transaction for the opening, the joins, the agreement, and each round that the
                # agents answer. The handback comes after the agreement.
                transactions = 3 if delegated else 3 + median(rounds for _, rounds in idle)
                found.floors.append(1000 * hop * transactions)
                found.floors_by_topic.append(1000 * hop * (2 * transactions - 1))
    return found


async def ratios(kafka, broker_pid, runs, seed, negotiations):
    arguments = kafka, broker_pid, runs, seed, negotiations
    answered = await _measure(*arguments, delegated=False)
    delegated = await _measure(*arguments, delegated=True)
    peer_rates = []
    for run in range(runs):
        deals = answered.scenarios[run * _NEGMAS_DEALS :][:_NEGMAS_DEALS]
        loaded = [negmas_runs.from_comity(scenario) for scenario in deals]
        sessions = [negmas_runs.negotiate(*each, negmas_runs.BOULWARE) for each in loaded]
        peer_rates.append(1 / median(seconds for seconds, _ in sessions))
    return [
        *_ratios("round by round", answered, peer_rates),
        *_ratios("delegated rounds", delegated, peer_rates),
    ]


def _ratios(how, found, peer_rates):
    return [
        Ratio(
            f"the whole system on one machine, {how}",
            "NegMAS in process on the same deals, Boulware agents, 100 steps",
            "negotiations a second",
            found.rates,
            peer_rates,
            10,
        ),
        Ratio(
            f"opening to agreement on an idle system, {how}, median",
            "its transactions × a bare transactional aiokafka round trip",
            "ms",
            found.latencies,
            found.floors,
            1.5,
            lower_is_better=True,
        ),
        Ratio(
            "the same",
            "the topics that it crosses × that round trip",
            "ms",
            found.latencies,
            found.floors_by_topic,
        ),
    ]
