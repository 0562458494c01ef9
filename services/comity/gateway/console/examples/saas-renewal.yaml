# yaml-language-server: $schema=../contracts/schemas/scenario.schema.json
title: SaaS renewal
description: A logistics firm renews 400 seats of its planning software.
parties: [buyer, vendor]

clauses:
  - id: price
    label: Price
    text: The Customer pays the agreed price for each seat, each month.
    min: 80
    max: 120
    step: 0.5
    unit: EUR per seat
  - id: term
    label: Term
    text: The subscription runs for the agreed number of months from the renewal date.
    min: 12
    max: 36
    step: 6
    unit: months
  - id: payment
    label: Payment
    options:
      - id: upfront
        label: A year in advance
        text: Fees for each year are due before that year begins.
        bias: {buyer: -0.5, vendor: 0.5}
      - id: net-30
        label: Quarterly, within 30 days
        text: Fees are invoiced each quarter, and are due 30 days after the invoice.
      - id: net-60
        label: Quarterly, within 60 days
        text: Fees are invoiced each quarter, and are due 60 days after the invoice.
        bias: {buyer: 0.3, vendor: -0.3}
  - id: uplift
    label: Yearly price rise
    text: The Vendor may raise the price once a year, by no more than the agreed rate.
    min: 0
    max: 8
    step: 0.5
    unit: percent at most
  - id: uptime
    label: Uptime
    options:
      - id: "99.5"
        label: 99.5% a month
        text: The Service is available for 99.5% of each month, planned maintenance aside.
        bias: {buyer: -0.2, vendor: 0.2}
      - id: "99.9"
        label: 99.9% a month, with credits
        text: The Service is available for 99.9% of each month, or 10% of its fees are credited.
      - id: "99.99"
        label: 99.99% a month, with credits
        text: The Service is available for 99.99% of each month, or 25% of its fees are credited.
        bias: {buyer: 0.4, vendor: -0.6}
  - id: liability
    label: Liability cap
    options:
      - id: 1x
        label: One year of fees
        text: Each party's liability is limited to the fees of the past twelve months.
        bias: {buyer: -0.3, vendor: 0.3}
      - id: 2x
        label: Two years of fees
        text: Each party's liability is limited to twice the fees of the past twelve months.
      - id: 3x
        label: Three years of fees
        text: Each party's liability is limited to three times the fees of the past twelve months.
        bias: {buyer: 0.2, vendor: -0.2}
      - id: uncapped
        label: No cap
        text: Neither party's liability is limited.
        bias: {buyer: 0.6, vendor: -0.8}
  - id: exit
    label: Early exit
    options:
      - id: never
        label: Only for breach
        text: The Customer may end the subscription early only for a material breach.
        bias: {buyer: -0.4, vendor: 0.4}
      - id: with-fee
        label: For half the remaining fees
        text: The Customer may leave on 90 days' notice, and pays half of the remaining fees.
      - id: free
        label: On 90 days' notice
        text: The Customer may leave on 90 days' notice, at no charge.
        bias: {buyer: 0.5, vendor: -0.5}
  - id: publicity
    label: Publicity
    options:
      - {id: none, label: No mention, text: The Vendor does not name the Customer.}
      - {id: logo, label: Logo only, text: The Vendor may show the Customer's logo.}
      - {id: story, label: A case study, text: The Customer takes part in one case study.}
  - id: hosting
    label: Data location
    ordered: false
    options:
      - {id: eu, label: European Union, text: Customer Data stays in the European Union.}
      - {id: us, label: United States, text: Customer Data stays in the United States.}
  - id: law
    label: Governing law
    text: The agreement is governed by the law of the agreed place.
    ordered: false
    options: [Germany, Ireland, Delaware]

# Each playbook is sealed: the other party sees offers, and never these figures.
playbooks:
  buyer:
    positions:
      price: {prefer: 86, max: 108, firmness: 3, priority: 5}
      term: {prefer: 12, firmness: 3, priority: 2}
      payment: {prefer: net-60, firmness: 2}
      uplift: {prefer: 2, max: 6, firmness: 3, priority: 3}
      uptime: {prefer: "99.99", firmness: 5, priority: 3}
      liability: {prefer: 3x, firmness: 3, priority: 2}
      exit: {prefer: with-fee, firmness: 2, priority: 2}
      publicity: {prefer: none, firmness: 1}
      hosting: {prefer: eu, acceptable: [eu], firmness: 5, priority: 2}
      law: {scores: {Germany: 100, Ireland: 75, Delaware: 10}}
  vendor:
    positions:
      price: {prefer: 112, min: 92, firmness: 4, priority: 5}
      term: {prefer: 36, min: 24, firmness: 4, priority: 4}
      payment: {prefer: upfront, firmness: 3, priority: 2}
      uplift: {prefer: 6, firmness: 3, priority: 2}
      uptime: {prefer: "99.5", max: "99.9", firmness: 2}
      liability: {prefer: 1x, acceptable: [1x, 2x, 3x], firmness: 4, priority: 3}
      exit: {prefer: with-fee, firmness: 3, priority: 2}
      publicity: {prefer: story, firmness: 4}
      hosting: eu
      law: {scores: {Germany: 30, Ireland: 80, Delaware: 100}}
