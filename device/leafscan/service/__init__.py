"""The field daemon, card sync and the phone page."""
