# yaml-language-server: $schema=../contracts/schemas/scenario.schema.json
title: Laptops for the new office
description: A firm buys 200 laptops, and three sellers compete for the order.
parties: [buyer, seller]

clauses:
  - {id: price, label: Price, min: 700, max: 1200, step: 5, unit: EUR each}
  - {id: delivery, label: Delivery, min: 7, max: 60, unit: days}
  - {id: warranty, label: Warranty, options: [one year, two years, three years]}

# The party with a playbook awards the order.
playbooks:
  buyer:
    positions:
      price: {prefer: 850, max: 1050, priority: 5}
      delivery: {prefer: 14, max: 45, priority: 2}
      warranty: {prefer: three years, priority: 2}

# Each candidate has a sealed playbook of its own, and learns nothing of the others.
candidates:
  seller:
    acme:
      positions:
        price: {prefer: 1050, min: 820, priority: 5}
        delivery: {prefer: 30, min: 14}
        warranty: {prefer: one year, priority: 2}
    bolt:
      positions:
        price: {prefer: 1000, min: 900, priority: 4}
        delivery: {prefer: 35, min: 21, priority: 3}
        warranty: two years
    cora:
      positions:
        price: {prefer: 1150, min: 1080}
        delivery: {prefer: 10, min: 7}
        warranty: three years
