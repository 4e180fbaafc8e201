"""Figures of events and results. Each function draws on one pair of axes, and returns it."""
