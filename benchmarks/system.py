"""The whole system on one machine: opener, two agents, coordinator, resolver and broker.

    uv run python -m benchmarks.system [--negotiations N] [--seed N]

It prints negotiations a second in process and through Kafka, the CPU that each part takes, and
latency under load: first with agents that answer every round, and then with delegated rounds. It
needs none of the peers.
"""

import argparse
import asyncio
import os
import random
import time
from contextlib import ExitStack, asynccontextmanager
from itertools import count
from statistics import median, quantiles

import psutil

import comity
from benchmarks.deployments import broker, namespace, running
from tests.rig.deals import reference_scenario

DEALS = 1000
"""Distinct deals, used in turn."""
AT_ONCE = 1000


class System:
    def __init__(self, deployment, client, seed, processes):
        self.deployment, self._client, self._seed, self._processes = (
            deployment,
            client,
            seed,
            processes,
        )
        self.scenarios = [comity.load(reference_scenario(seed + n)) for n in range(DEALS)]
        self._deals = [scenario.deal for scenario in self.scenarios]
        self._terms = [comity.negotiate(scenario).terms for scenario in self.scenarios]
        self._numbers = count()

    async def negotiate(self):
        """The seconds from opening to agreement, and the rounds."""
        number, started = next(self._numbers), time.perf_counter()
        deal = number % DEALS
        id = f"order-{number}-{self._seed + deal}"
        agreement = await (await self._client.open(self._deals[deal], id=id)).result(120)
        assert agreement.terms == self._terms[deal]
        return time.perf_counter() - started, agreement.rounds

    async def top_rate(self, negotiations):
        """Negotiations a second, and the CPU milliseconds that each takes in each process."""
        todo = iter(range(negotiations))

        async def keep_one_going():
            for _ in todo:
                await self.negotiate()

        before, started = self._cpu_seconds(), time.perf_counter()
        await asyncio.gather(*[keep_one_going() for _ in range(AT_ONCE)])
        rate, after = negotiations / (time.perf_counter() - started), self._cpu_seconds()
        return rate, {name: 1000 * (after[name] - before[name]) / negotiations for name in after}

    async def latencies(self, rate, seconds):
        """With openings at random moments, each timed from when it was due."""
        rng, due, tasks = random.Random(self._seed), time.perf_counter(), []

        async def timed(due):
            await self.negotiate()
            return time.perf_counter() - due

        for _ in range(round(rate * seconds)):
            due += rng.expovariate(rate)
            await asyncio.sleep(due - time.perf_counter())
            tasks.append(asyncio.create_task(timed(due)))
        return await asyncio.gather(*tasks)

    def _cpu_seconds(self):
        return {name: sum(each.cpu_times()[:2]) for name, each in self._processes.items()}


@asynccontextmanager
async def system(kafka, broker_pid, seed, *other_inboxes, delegated=False):
    """Running and warm."""
    with ExitStack() as stack:
        deployment = stack.enter_context(namespace(kafka, "buyer", "vendor", *other_inboxes))
        pids = {"opener": os.getpid()} | ({"broker": broker_pid} if broker_pid else {})
        flags = ["--delegate"] if delegated else []
        for party in "buyer", "vendor":
            agent = running(deployment, "benchmarks.agent", party, seed, DEALS, *flags)
            pids[party] = stack.enter_context(agent).pid
        pids |= {each.arguments[0]: each.popen.pid for each in deployment.start_services()}
        async with comity.Client(**deployment.connection) as client:
            whole = System(
                deployment, client, seed, {n: psutil.Process(p) for n, p in pids.items()}
            )
            await whole.top_rate(2 * AT_ONCE)
            yield whole


def in_process_rate(scenarios):
    started = time.perf_counter()
    for scenario in scenarios:
        comity.negotiate(scenario)
    return len(scenarios) / (time.perf_counter() - started)


async def main(negotiations, seed, seconds):
    with broker() as (kafka, pid):
        async with system(kafka, pid, seed) as whole:
            print(f"in process     {in_process_rate(whole.scenarios):7,.0f} negotiations a second")
            print("\nRound by round")
            await measure(whole, negotiations, seconds)
        async with system(kafka, pid, seed, delegated=True) as whole:
            print("\nDelegated rounds")
            await measure(whole, negotiations, seconds)


async def measure(whole, negotiations, seconds):
    rate, cpu = await whole.top_rate(negotiations)
    print(f"through Kafka  {rate:7,.0f} negotiations a second, {AT_ONCE:,} at once")
    print("CPU ms for each: " + ", ".join(f"{name} {ms:.2f}" for name, ms in cpu.items()))
    loads = {"idle": [(await whole.negotiate())[0] for _ in range(100)]}
    for share in 0.1, 0.5, 0.8:
        loads[f"{share:.0%} of the top rate"] = await whole.latencies(share * rate, seconds)
    for name, times in loads.items():
        middle, slow = 1000 * median(times), 1000 * quantiles(times, n=100)[98]
        print(f"{name:20} median {middle:6,.0f} ms, 99th percentile {slow:6,.0f} ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--negotiations", type=int, default=6000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--seconds", type=float, default=15, help="at each load")
    asyncio.run(main(**vars(parser.parse_args())))
