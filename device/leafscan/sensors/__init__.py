"""Files or frames to calibrated, aligned scenes."""
