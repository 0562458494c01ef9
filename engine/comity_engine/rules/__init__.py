"""Who concedes in a round, and how stakes and the fairness pass decide the terms."""
