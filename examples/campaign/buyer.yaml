positions:
  price: {prefer: 42, max: 52, priority: 3}
  payment: {prefer: 60, min: 30}
  start: {prefer: 2027-04-01, max: 2027-07-01}
  delivery: {prefer: weekly}
