# yaml-language-server: $schema=../../contracts/schemas/deal.schema.json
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
