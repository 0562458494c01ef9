"""An agent that reads its inbox from a gateway, and posts its replies there."""
