"""An agent: it plays one owner's parties, in any number of negotiations at once."""
