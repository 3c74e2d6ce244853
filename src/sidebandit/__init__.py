"""Bandits with side observations: trying one option also gives noisy readings of others."""

import lazy_loader

from sidebandit.version import __version__ as __version__

# __init__.pyi lists the names. Each loads on first use, so that a program pays only for the libraries that it needs.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
