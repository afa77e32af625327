"""The units, udev rules and installer, as package resources."""
