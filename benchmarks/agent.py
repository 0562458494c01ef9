"""An agent process for the benchmarks: PARTY FIRST_SEED DEALS [--delegate].

Ids end in the deal's seed. It answers every round over the bus, unless it delegates them.
"""

import sys

import comity
from comity.runtime.tasks import run_until_signalled
from tests.rig.deals import reference_scenario


def main(party, first_seed, deals, *flags):
    playbooks = {
        str(seed): comity.load_playbook(reference_scenario(seed)["playbooks"][party])
        for seed in range(int(first_seed), int(first_seed) + int(deals))
    }

    async def playbook_for(invitation):
        return playbooks[invitation.negotiation.rpartition("-")[2]]

    strategy = None if "--delegate" in flags else comity.concede
    agent = comity.Agent(name=party, playbook=playbook_for, strategy=strategy)
    run_until_signalled(lambda stop: agent.run())


if __name__ == "__main__":
    main(*sys.argv[1:])
