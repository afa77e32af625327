"""The page on the operator's phone."""
