title: Supply contract
parties: [buyer, vendor]

clauses:
  # A number. In a text, {price} stands for its agreed term. A date has `min: 2027-03-01`.
  - id: price
    text: The Buyer pays {price}.
    min: 40
    max: 60
    step: 0.5
    unit: EUR per unit

  # A choice, with its options in order. A bias, from -1 to 1, says whom an option favours.
  - id: payment
    options:
      - {id: upfront, label: Payment with the order, bias: {buyer: -0.5, vendor: 0.5}}
      - {id: net-30, label: Within 30 days}
      - {id: net-60, label: Within 60 days, bias: {buyer: 0.3, vendor: -0.3}}

  # A choice in which nothing lies between two options.
  - id: law
    ordered: false
    options: [England, Germany, Switzerland]

settings:
  policy: stake # or pareto, or maxmin
