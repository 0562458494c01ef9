# yaml-language-server: $schema=../../contracts/schemas/playbook.schema.json
positions:
  budget: {prefer: 15, firmness: 2}
  duration: {prefer: 48, min: 36, firmness: 4, priority: 3}
  patents: {prefer: inventor, firmness: 2}
  embargo: {prefer: 30, max: 90, firmness: 5, priority: 4}
  voting: {prefer: per-partner, firmness: 2}
  site: {scores: {Antwerp: 60, Leipzig: 100, Gothenburg: 60}, firmness: 2}
