# yaml-language-server: $schema=../contracts/schemas/scenario.schema.json
# Clauses that depend on each other: a sealed budget, a conditional discount and a start date.
title: Software order
description: A hospital group orders seats of a scheduling system.
parties: [buyer, vendor]

clauses:
  - id: price
    label: Price
    # In a text, {id} stands for that clause's agreed term, with its unit.
    text: Each seat costs {price} a month.
    min: 40
    max: 60
    step: 0.01
    unit: EUR
  - id: seats
    label: Seats
    text: The Customer orders {seats} seats.
    min: 100
    max: 400
    step: 5
  - id: months
    label: Term
    text: The subscription runs for {months}, from {start}.
    min: 12
    max: 36
    step: 6
    unit: months
  - id: start
    label: Start date
    text: The Vendor makes the Service available on {start}.
    # A date is a number that counts days.
    min: 2027-03-01
    max: 2027-09-01
  - id: support
    label: Support
    options:
      - id: email
        label: By email
        text: The Vendor answers by email within two working days.
      - id: phone
        label: By phone
        text: The Vendor answers by phone during working hours.
      - id: premium
        label: Day and night
        text: The Vendor answers within an hour, day and night, for all {seats} seats.

# Public requirements: both parties see them, and no agreement breaks one.
require:
  - support != 'premium' or seats >= 200

playbooks:
  buyer:
    # Sealed requirements: the vendor never learns that they exist.
    require:
      # The budget. It is too small for everything that the buyer would like.
      - price * seats * months <= 260000
      # A conditional discount: the buyer commits for longer only at a lower price.
      - {if: months > 18, then: price <= 47}
    positions:
      # With a `max` alone, any price up to 44 suits the buyer fully, and 54 is its red line.
      price: {prefer: 44, max: 54, priority: 4}
      # A preferred range: anything from 220 to 260 seats suits it fully.
      seats: {prefer: [220, 260], min: 180, max: 320, priority: 3}
      months: {prefer: 18, max: 36, priority: 2}
      start: {prefer: [2027-04-01, 2027-04-15], max: 2027-06-30, priority: 2}
      # Scores say how much each option is worth, out of 100.
      support: {scores: {email: 10, phone: 85, premium: 100}, priority: 2}
  vendor:
    require:
      # The smallest order that is worth setting up.
      - price * seats * months >= 150000
    positions:
      # With a `min` alone, any price from 55 suits the vendor fully, and 43 is its red line.
      price: {prefer: 55, min: 43, priority: 4}
      seats: {prefer: 300, min: 150, priority: 2}
      months: {prefer: 30, min: 12, priority: 4}
      start: {prefer: 2027-06-01, min: 2027-03-15}
      support: {prefer: email, firmness: 2}
