"""Pictures of skills and plans, and the 3D viewer."""

# Names load on first use (see __init__.pyi), so that only the viewer needs viser.
import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
