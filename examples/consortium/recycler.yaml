# yaml-language-server: $schema=../../contracts/schemas/playbook.schema.json
positions:
  budget: {prefer: 17, min: 11, priority: 3}
  duration: {prefer: 48, firmness: 2}
  patents: {prefer: joint, firmness: 2, priority: 2}
  embargo: {prefer: 120, firmness: 2}
  voting: double-majority
  site: {scores: {Antwerp: 100, Leipzig: 65, Gothenburg: 20}, firmness: 4, priority: 4}
