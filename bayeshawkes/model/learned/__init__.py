"""The baseline that is learned from the events: a smooth shape, a drift, and sharp features."""
