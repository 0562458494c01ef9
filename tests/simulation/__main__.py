"""The simulator's long form."""

import os
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

import click
from tqdm import tqdm

from tests.simulation.seeds import run_seeds

_BATCH = 250


@click.command()
@click.option("--seeds", type=click.IntRange(1), default=100_000, show_default=True)
@click.option("--first", default=0, show_default=True)
@click.option("--processes", type=click.IntRange(1), default=1, show_default=True)
def main(seeds, first, processes):
    """Run the whole protocol in memory under faults drawn from each seed, and check the topics."""
    everything, seen = range(first, first + seeds), Counter()
    batches = [everything[start : start + _BATCH] for start in range(0, seeds, _BATCH)]
    with ProcessPoolExecutor(processes) as pool, tqdm(total=seeds, disable=None) as progress:
        for batch, counts in zip(batches, pool.map(run_seeds, batches), strict=True):
            seen += counts
            progress.update(len(batch))
    cpu_s = sum(os.times()[:4])
    click.echo(
        f"{seeds:,} seeds passed in {cpu_s:.0f} s of CPU, {1000 * cpu_s / seeds:.1f} ms each"
    )
    for what, count in seen.most_common():
        click.echo(f"{count:>12,}  {what}")


if __name__ == "__main__":
    main()
