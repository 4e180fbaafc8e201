"""Gontis, Kaulakys and Ruseckas's statistics of trading activity, and their model's curves."""
