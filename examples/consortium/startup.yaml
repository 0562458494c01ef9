# yaml-language-server: $schema=../../contracts/schemas/playbook.schema.json
positions:
  budget: {prefer: 18, firmness: 2, priority: 2}
  duration: {prefer: 30, firmness: 2}
  patents: {prefer: inventor, acceptable: [inventor, licensed], firmness: 5, priority: 5}
  embargo: {prefer: 90, priority: 2}
  voting: {prefer: per-partner, acceptable: [per-partner, double-majority], priority: 2}
  site: {scores: {Antwerp: 80, Leipzig: 50, Gothenburg: 100}, firmness: 1}
