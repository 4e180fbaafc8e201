"""Bayesian inference for trade times.

The public names are listed in `__init__.pyi` and load on first use, so reading a file never waits for PyMC.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
