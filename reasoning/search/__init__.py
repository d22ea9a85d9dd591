"""Search for paths and plans, and local search for good states.

The names are in `__init__.pyi` and load on first use, so that one search imports only its own.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
