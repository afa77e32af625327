"""Drivers for the cameras, meters, GPS, button and buzzer."""
