"""PyTensor Ops on the numba loops, for the built-in models and for your own PyMC models."""

from . import no_jax as no_jax
