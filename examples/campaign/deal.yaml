title: Supply terms for 2027
parties: [buyer, supplier]
clauses:
  - {id: price, label: Price, min: 40, max: 60, step: 0.01, unit: EUR, text: "Each case costs {price}."}
  - {id: payment, label: Payment, min: 15, max: 90, step: 15, unit: days, text: "Invoices are due in {payment}."}
  - {id: start, label: Start, min: 2027-03-01, max: 2027-09-01, text: "These terms apply from {start}."}
  - {id: delivery, label: Delivery, options: [monthly, weekly, daily], text: "The supplier delivers {delivery}."}
settings:
  join_timeout: 1209600   # 14 days
