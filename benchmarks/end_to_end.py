"""The whole system's rate beside NegMAS, and its latency beside the bare bus."""

from statistics import median

from benchmarks.deployments import running
from benchmarks.peers import negmas_runs, round_trip
from benchmarks.ratios import Ratio
from benchmarks.system import system

_NEGMAS_DEALS = 3
_IDLE_DEALS = 100


async def ratios(kafka, broker_pid, runs, seed, negotiations):
    rates, peer_rates, latencies, floors, floors_by_topic = [], [], [], [], []
    async with system(kafka, broker_pid, seed, "there", "back") as whole:
        topics = [whole.deployment.topic(f"inbox.{name}") for name in ("there", "back")]
        with running(whole.deployment, "benchmarks.peers.round_trip"):
            await round_trip.median_seconds(kafka, *topics)
            for _ in range(runs):
                rates.append((await whole.top_rate(negotiations))[0])
                hop = await round_trip.median_seconds(kafka, *topics)
                idle = [await whole.negotiate() for _ in range(_IDLE_DEALS)]
                latencies.append(1000 * median(seconds for seconds, _ in idle))
                # A transaction for the opening, the joins, each round, and the agreement.
                transactions = median(rounds + 3 for _, rounds in idle)
                floors.append(1000 * hop * transactions)
                floors_by_topic.append(1000 * hop * (2 * transactions - 1))
    for run in range(runs):
        deals = whole.scenarios[run * _NEGMAS_DEALS :][:_NEGMAS_DEALS]
        loaded = [negmas_runs.from_comity(scenario) for scenario in deals]
        sessions = [negmas_runs.negotiate(*each, negmas_runs.BOULWARE) for each in loaded]
        peer_rates.append(1 / median(seconds for seconds, _ in sessions))
    return [
        Ratio(
            "the whole system on one machine",
            "NegMAS in process on the same deals, Boulware agents, 100 steps",
            "negotiations a second",
            rates,
            peer_rates,
            10,
        ),
        Ratio(
            "opening to agreement on an idle system, median",
            "its transactions × a bare transactional aiokafka round trip",
            "ms",
            latencies,
            floors,
            1.5,
            lower_is_better=True,
        ),
        Ratio(
            "the same",
            "the topics that it crosses × that round trip",
            "ms",
            latencies,
            floors_by_topic,
        ),
    ]
