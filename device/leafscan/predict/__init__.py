"""Named numbers to predictions with their intervals and flags."""
