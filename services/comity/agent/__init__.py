"""`comity.Agent`. A message goes from a `transport`, through the `session`, to the `handlers`."""
