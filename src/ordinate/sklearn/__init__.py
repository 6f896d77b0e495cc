"""Ordination as a step in a scikit-learn pipeline. It needs ``pip install 'ordinate[sklearn]'``."""

import lazy_loader

# scikit-learn is imported on first use, so that help(ordinate) works without it.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
