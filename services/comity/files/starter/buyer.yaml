# firmness: from 1 (goes all the way) to 5 (never moves)
# priority: how much the clause counts in overall satisfaction
# min, max and acceptable: red lines, which no agreement crosses
positions:
  price: {prefer: 43, max: 54, firmness: 4, priority: 3}
  payment: {prefer: net-60, acceptable: [net-30, net-60], firmness: 2}
  law: {scores: {England: 100, Germany: 20, Switzerland: 70}}
