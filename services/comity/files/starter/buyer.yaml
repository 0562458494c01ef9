# firmness: from 1 (goes all the way) to 5 (never moves). A mean above 3 counts against you.
# priority: how much the clause counts in overall satisfaction
# min, max and acceptable: red lines, which no agreement crosses. A number with none
#   accepts its whole range. Here any price up to 43 scores 100, and 54 scores 0.
positions:
  price: {prefer: 43, max: 54, firmness: 4, priority: 3}
  payment: {prefer: net-60, acceptable: [net-30, net-60], firmness: 2}
  law: {scores: {England: 100, Germany: 20, Switzerland: 70}}
