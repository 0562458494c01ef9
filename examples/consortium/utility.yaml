# yaml-language-server: $schema=../../contracts/schemas/playbook.schema.json
positions:
  budget: {prefer: 10, max: 15, priority: 4}
  duration: {prefer: 36, priority: 2}
  patents: {prefer: licensed, firmness: 1}
  embargo: {prefer: 90, priority: 0}
  voting: {prefer: by-funding, firmness: 2}
  site: {scores: {Antwerp: 50, Leipzig: 70, Gothenburg: 100}, priority: 2}
