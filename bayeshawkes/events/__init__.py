"""Event times, and the way from a file of trades to them.

The names are listed in `__init__.pyi` and load on first use, so that `Events` comes without the readers.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
