"""The loops over events, in numba. They take plain arrays and check nothing: callers do."""
