"""Other programs' files as comity's deals and scenarios."""
