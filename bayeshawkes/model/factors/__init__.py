"""Factors on the intensity that are step functions: of a state, of the time since the last event, or of the clock."""
