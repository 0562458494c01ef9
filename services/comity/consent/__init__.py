"""A party's side of consent: answering a draft, keys, and checking a certificate."""
