title: Liability cap
description: How much of its fees can the vendor be made to pay back when things go wrong?
parties: [Buyer, Vendor]

clauses:
  - id: Liability cap
    options:
      - {id: 6 months, bias: {Buyer: -0.6, Vendor: 0.6}}
      - {id: 1 year, bias: {Buyer: -0.3, Vendor: 0.3}}
      - {id: 2 years}
      - {id: 3 years, bias: {Buyer: 0.3, Vendor: -0.3}}
      - {id: No cap, bias: {Buyer: 0.6, Vendor: -0.6}}

settings:
  max_rounds: 0 # the stake rules alone decide

playbooks:
  Buyer:
    positions:
      Liability cap: {prefer: No cap, firmness: 4}
  Vendor:
    positions:
      Liability cap: {prefer: 1 year, firmness: 3}
