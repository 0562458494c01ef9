# walk_away: the least overall satisfaction, out of 100, that the party signs for.
#   A price half way between its first choice and its red line scores 50.
walk_away: 30
positions:
  price: {prefer: 57, min: 46, priority: 2}
  payment: {prefer: upfront, firmness: 4}
  law: {scores: {England: 30, Germany: 100, Switzerland: 80}}
