# walk_away: the least overall satisfaction, out of 100, that the party signs for
walk_away: 40
positions:
  price: {prefer: 57, min: 46, priority: 2}
  payment: {prefer: upfront, firmness: 4}
  law: {scores: {England: 30, Germany: 100, Switzerland: 80}}
