"""Scene files."""

from skillplan.formats.scenes.native import scene_from_dict

__all__ = ["scene_from_dict"]
