"""The whole job as one call: fit, test, compare and answer."""
