"""The shipped models, as package resources."""
