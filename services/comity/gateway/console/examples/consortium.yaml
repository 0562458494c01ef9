# yaml-language-server: $schema=../contracts/schemas/scenario.schema.json
# consortium/ holds the same deal and playbooks as separate files, for five agents on Kafka.
title: Battery recycling consortium
description: Five partners agree how to run a pilot plant together.
parties: [carmaker, recycler, utility, university, startup]

clauses:
  - id: budget
    label: Budget
    min: 8
    max: 20
    step: 0.25
    unit: million EUR
  - id: duration
    label: Duration
    min: 24
    max: 60
    step: 3
    unit: months
  - id: patents
    label: Patents
    options:
      - id: inventor
        label: The inventor owns them
        text: A result belongs to the partner that made it. Others license it on fair terms.
        bias: {startup: 0.6, university: 0.4, carmaker: -0.4, recycler: -0.2}
      - id: licensed
        label: The inventor owns them, and partners use them free
        text: A result belongs to the partner that made it. Others may use it in their own plants.
        bias: {startup: 0.1, carmaker: 0.1}
      - id: joint
        label: All partners own them
        text: Every result belongs to all partners in equal shares.
        bias: {startup: -0.6, university: -0.2, carmaker: 0.5, recycler: 0.3}
  - id: embargo
    label: Delay before publishing
    min: 0
    max: 180
    step: 15
    unit: days
  - id: voting
    label: Voting
    options:
      - id: per-partner
        label: One vote for each partner
        bias: {startup: 0.4, university: 0.3, carmaker: -0.4}
      - id: double-majority
        label: A majority of partners and of funding
      - id: by-funding
        label: Votes follow funding
        bias: {startup: -0.5, university: -0.4, carmaker: 0.5, utility: 0.2}
  - id: site
    label: Site of the plant
    ordered: false
    options: [Antwerp, Leipzig, Gothenburg]

playbooks:
  carmaker:
    positions:
      budget: {prefer: 12, max: 16, firmness: 4, priority: 3}
      duration: {prefer: 30, max: 48, priority: 2}
      patents: {prefer: joint, acceptable: [licensed, joint], firmness: 4, priority: 4}
      embargo: {prefer: 150, min: 45}
      voting: {prefer: by-funding, firmness: 4, priority: 2}
      site: {scores: {Antwerp: 40, Leipzig: 100, Gothenburg: 60}}
  recycler:
    positions:
      budget: {prefer: 17, min: 11, priority: 3}
      duration: {prefer: 48, firmness: 2}
      patents: {prefer: joint, firmness: 2, priority: 2}
      embargo: {prefer: 120, firmness: 2}
      voting: double-majority
      site: {scores: {Antwerp: 100, Leipzig: 65, Gothenburg: 20}, firmness: 4, priority: 4}
  utility:
    positions:
      budget: {prefer: 10, max: 15, priority: 4}
      duration: {prefer: 36, priority: 2}
      patents: {prefer: licensed, firmness: 1}
      embargo: {prefer: 90, priority: 0}
      voting: {prefer: by-funding, firmness: 2}
      site: {scores: {Antwerp: 50, Leipzig: 70, Gothenburg: 100}, priority: 2}
  university:
    positions:
      budget: {prefer: 15, firmness: 2}
      duration: {prefer: 48, min: 36, firmness: 4, priority: 3}
      patents: {prefer: inventor, firmness: 2}
      embargo: {prefer: 30, max: 90, firmness: 5, priority: 4}
      voting: {prefer: per-partner, firmness: 2}
      site: {scores: {Antwerp: 60, Leipzig: 100, Gothenburg: 60}, firmness: 2}
  startup:
    positions:
      budget: {prefer: 18, firmness: 2, priority: 2}
      duration: {prefer: 30, firmness: 2}
      patents: {prefer: inventor, acceptable: [inventor, licensed], firmness: 5, priority: 5}
      embargo: {prefer: 90, priority: 2}
      voting: {prefer: per-partner, acceptable: [per-partner, double-majority], priority: 2}
      site: {scores: {Antwerp: 80, Leipzig: 50, Gothenburg: 100}, firmness: 1}
