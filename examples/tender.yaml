# One order, and three sellers that compete for it. Try `comity run examples/tender.yaml`.
title: Laptops for the new office
parties: [buyer, seller]

clauses:
  - {id: price, min: 700, max: 1200, step: 5}
  - {id: delivery_days, min: 7, max: 60}
  - {id: warranty, options: [one year, two years, three years]}

playbooks:
  buyer:
    positions:
      price: {prefer: 850, max: 1050, priority: 5}
      delivery_days: {prefer: 14, max: 45, priority: 2}
      warranty: {prefer: three years, priority: 2}

candidates:
  seller:
    acme:
      positions:
        price: {prefer: 1050, min: 820, priority: 5}
        delivery_days: {prefer: 30, min: 14, priority: 1}
        warranty: {prefer: one year, priority: 2}
    bolt:
      positions:
        price: {prefer: 1000, min: 900, priority: 4}
        delivery_days: {prefer: 35, min: 21, priority: 3}
        warranty: {prefer: two years, priority: 1}
    cora:
      positions:
        price: {prefer: 1150, min: 1080}
        delivery_days: {prefer: 10, min: 7}
        warranty: {prefer: three years}
