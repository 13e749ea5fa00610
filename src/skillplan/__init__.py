"""Teach a robot arm a skill by hand; plan checked trajectories that repeat it among new obstacles."""

# Names load on first use (see __init__.pyi), so that `skillplan --help` does not wait for Numba.
import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
