"""Features to names: nearest neighbour, and the missing-feature SVM with its risk."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
