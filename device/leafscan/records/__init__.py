"""The log, and tables in and out."""
