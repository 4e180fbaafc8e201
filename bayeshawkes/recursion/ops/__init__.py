"""PyTensor Ops on the numba loops, for the built-in models and for your own PyMC models."""
