"""One input to its rows, predicted."""
