# yaml-language-server: $schema=../contracts/schemas/scenario.schema.json
# Five agents ask for 1,480,000 between them, and a requirement makes the parts add up to 1,000,000.
title: Compute budget
description: The agents of five teams split next year's compute budget.
parties: [search, ads, research, support, platform]

clauses:
  - {id: search, label: Search, min: 0, max: 600000, step: 1000, unit: EUR}
  - {id: ads, label: Ads, min: 0, max: 600000, step: 1000, unit: EUR}
  - {id: research, label: Research, min: 0, max: 600000, step: 1000, unit: EUR}
  - {id: support, label: Support, min: 0, max: 600000, step: 1000, unit: EUR}
  - {id: platform, label: Platform, min: 0, max: 600000, step: 1000, unit: EUR}

require:
  - search + ads + research + support + platform == 1000000

settings:
  policy: maxmin # the best terms for whoever is worst off
  max_rounds: 0 # rounds take one clause at a time, so they cannot help with a sum

# Each team names what it would like (`prefer`) and the least that it can work with (`min`).
# A playbook has a position on every clause. Priority 0 says that the team does not care.
playbooks:
  search:
    positions:
      search: {prefer: 380000, min: 180000}
      ads: {prefer: 0, priority: 0}
      research: {prefer: 0, priority: 0}
      support: {prefer: 0, priority: 0}
      platform: {prefer: 0, priority: 0}
  ads:
    positions:
      search: {prefer: 0, priority: 0}
      ads: {prefer: 300000, min: 150000}
      research: {prefer: 0, priority: 0}
      support: {prefer: 0, priority: 0}
      platform: {prefer: 0, priority: 0}
  research:
    # Sealed: it depends on the platform, which must get two euros for every three of its own.
    require:
      - 3 * platform >= 2 * research
    positions:
      search: {prefer: 0, priority: 0}
      ads: {prefer: 0, priority: 0}
      research: {prefer: 450000, min: 120000}
      support: {prefer: 0, priority: 0}
      platform: {prefer: 0, priority: 0}
  support:
    positions:
      search: {prefer: 0, priority: 0}
      ads: {prefer: 0, priority: 0}
      research: {prefer: 0, priority: 0}
      support: {prefer: 130000, min: 60000}
      platform: {prefer: 0, priority: 0}
  platform:
    positions:
      search: {prefer: 0, priority: 0}
      ads: {prefer: 0, priority: 0}
      research: {prefer: 0, priority: 0}
      support: {prefer: 0, priority: 0}
      platform: {prefer: 220000, min: 90000}
