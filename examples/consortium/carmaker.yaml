# yaml-language-server: $schema=../../contracts/schemas/playbook.schema.json
positions:
  budget: {prefer: 12, max: 16, firmness: 4, priority: 3}
  duration: {prefer: 30, max: 48, priority: 2}
  patents: {prefer: joint, acceptable: [licensed, joint], firmness: 4, priority: 4}
  embargo: {prefer: 150, min: 45}
  voting: {prefer: by-funding, firmness: 4, priority: 2}
  site: {scores: {Antwerp: 40, Leipzig: 100, Gothenburg: 60}}
