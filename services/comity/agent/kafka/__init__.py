"""An agent that reads its inbox topic, and writes to `proposals`."""
