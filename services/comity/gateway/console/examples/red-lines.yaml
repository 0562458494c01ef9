# yaml-language-server: $schema=../contracts/schemas/scenario.schema.json
# No deal: the limits miss each other on the rent and on the break clause.
title: Warehouse lease
parties: [tenant, landlord]

clauses:
  - id: rent
    label: Rent
    min: 60
    max: 100
    unit: EUR per square metre a year
  - id: break
    label: Break clause
    options:
      - {id: none, label: No early exit}
      - {id: year-5, label: Exit after five years}
      - {id: year-3, label: Exit after three years}
      - {id: yearly, label: Exit at the end of any year}
  - id: deposit
    label: Deposit
    min: 1
    max: 6
    unit: months of rent

playbooks:
  tenant:
    positions:
      rent: {prefer: 66, max: 78, firmness: 4, priority: 4}
      break: {prefer: yearly, acceptable: [year-3, yearly], firmness: 5, priority: 3}
      deposit: {prefer: 2, firmness: 2}
  landlord:
    positions:
      rent: {prefer: 94, min: 82, priority: 4}
      break: {prefer: none, acceptable: [none, year-5], firmness: 4, priority: 3}
      deposit: {prefer: 6, min: 3}
