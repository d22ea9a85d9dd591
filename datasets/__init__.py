"""Tables in: reading, column kinds, labels and the bundled examples.

The names are in `__init__.pyi` and load on first use, so that errors and files need no pandas.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
