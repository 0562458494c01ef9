"""Agents over HTTP beside agents on Kafka, and waiting long polls beside streams.

    uv run python -m benchmarks.http_agents [--deals N] [--waiting N] [--seconds S] [--only PART]

Each case has a new gateway with the default limits. The deal is the worked example's, of 5 rounds.
"""

import argparse
import asyncio
import json
import resource
import time
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial

import aiohttp
import psutil

import comity
from benchmarks.deployments import broker, namespace
from tests.rig.callers import issue, start_gateway
from tests.rig.parties import DEAL, PLAYBOOKS, in_process

AT_ONCE = 300
WAITING_PER_TOKEN = 100
OTHER_DEALS_A_SECOND = 10


def cpu_seconds(process):
    return sum(psutil.Process(process.popen.pid).cpu_times()[:2])


def megabytes(process):
    return psutil.Process(process.popen.pid).memory_info().rss / 1e6


@asynccontextmanager
async def system(kafka, *options, over_http=False):
    """Gives the deployment, its gateway, its agents, and a function that makes one deal."""
    with namespace(kafka) as deployment:
        deployment.start_services()
        gateway, agents = start_gateway(deployment), []
        for name, content in {"deal": DEAL, **PLAYBOOKS}.items():
            (deployment.folder / f"{name}.json").write_text(json.dumps(content))
        for party in PLAYBOOKS:
            access = (
                {"gateway": gateway.url, "token": issue(deployment, party)} if over_http else {}
            )
            files = (
                deployment.folder / "deal.json",
                "--playbook",
                deployment.folder / f"{party}.json",
            )
            caps = "--deals=any", "--attempts=any"
            agents.append(
                deployment.start("agent", *files, "--party", party, *caps, *options, **access)
            )
        for agent in agents:
            agent.wait_ready()
        async with comity.Client(**deployment.connection) as client:
            terms = in_process().terms

            async def negotiate():
                assert (await (await client.open(DEAL)).result(300)).terms == terms

            await asyncio.gather(*[negotiate() for _ in range(20)])
            yield deployment, gateway, agents, negotiate


async def deals_a_second(kafka, name, deals, *options, over_http):
    async with system(kafka, *options, over_http=over_http) as (_, gateway, agents, negotiate):
        todo, processes = iter(range(deals)), [gateway, *agents]

        async def keep_one_going():
            for _ in todo:
                await negotiate()

        before, started = list(map(cpu_seconds, processes)), time.perf_counter()
        await asyncio.gather(*[keep_one_going() for _ in range(AT_ONCE)])
        rate = deals / (time.perf_counter() - started)
        used = [
            1000 * (cpu_seconds(p) - at) / deals for p, at in zip(processes, before, strict=True)
        ]
    print(
        f"{name:28} {rate:6,.0f} deals a second; CPU ms for each: "
        f"gateway {used[0]:5.1f}, both agents {sum(used[1:]):4.1f}",
        flush=True,
    )


async def follow_stream(http):
    async with http.get("/v1/events") as response:
        async for _ in response.content:
            pass
    raise AssertionError("a stream ended")


async def keep_polling(wait_s, http):
    while True:
        async with http.get(f"/v1/negotiations?waiting=true&wait={wait_s}") as response:
            assert (await response.json())["negotiations"] == []


async def cost_of_waiting(kafka, name, wait, count, seconds):
    """The callers wait for an agent that has no negotiation, while others make deals."""
    async with system(kafka) as (deployment, gateway, _, negotiate), AsyncExitStack() as stack:
        tokens = [issue(deployment, "idle") for _ in range(0, count, WAITING_PER_TOKEN)]
        await asyncio.sleep(1)
        empty, waiters = megabytes(gateway), []
        for number, token in enumerate(tokens):
            http = aiohttp.ClientSession(
                gateway.url,
                headers={"Authorization": f"Bearer {token}"},
                timeout=aiohttp.ClientTimeout(),
                raise_for_status=True,
            )
            await stack.enter_async_context(http)
            for _ in range(min(WAITING_PER_TOKEN, count - number * WAITING_PER_TOKEN)):
                waiters.append(asyncio.create_task(wait(http)))
                stack.callback(waiters[-1].cancel)
                await asyncio.sleep(0.003)
        await asyncio.sleep(2)
        before, deals = cpu_seconds(gateway), []
        for _ in range(round(seconds * OTHER_DEALS_A_SECOND)):
            deals.append(asyncio.create_task(negotiate()))
            await asyncio.sleep(1 / OTHER_DEALS_A_SECOND)
        await asyncio.gather(*deals)
        used, more = cpu_seconds(gateway) - before, megabytes(gateway) - empty
        for ended in (each for each in waiters if each.done()):
            ended.result()
    print(f"{name:28} gateway: {more:4.0f} MB more, {used:5.2f} CPU s in {seconds:g} s", flush=True)


async def main(deals, waiting, seconds, only):
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, waiting + 1024), hard))
    with broker() as (kafka, _):
        if only != "waiting":
            for how, options in ("delegated", ()), ("each round", ["--strategy=comity:concede"]):
                for transport in "Kafka", "HTTP":
                    name, over_http = f"{transport}, {how}", transport == "HTTP"
                    await deals_a_second(kafka, name, deals, *options, over_http=over_http)
        if only != "deals":
            await cost_of_waiting(kafka, "nobody waits", None, 0, seconds)
            polls = {f"long polls of {each} s": partial(keep_polling, each) for each in (30, 60)}
            for name, wait in ({"streams": follow_stream} | polls).items():
                await cost_of_waiting(kafka, f"{waiting:,} {name}", wait, waiting, seconds)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--deals", type=int, default=2000)
    parser.add_argument("--waiting", type=int, default=1000)
    parser.add_argument("--seconds", type=float, default=60, help="a multiple of the longest poll")
    parser.add_argument("--only", choices=["deals", "waiting"])
    asyncio.run(main(**vars(parser.parse_args())))
