"""The DUCA family, keys and scramblers, the adaptation network, and the audit of what they hide."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
