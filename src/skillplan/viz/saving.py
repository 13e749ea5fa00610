"""Picture files. A path's suffix names the format."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from skillplan.errors import SkillplanError, listing
from skillplan.planning.plan import Plan
from skillplan.scene.scene import Scene
from skillplan.skill.skill import Skill
from skillplan.storage import PathLike, atomic_write
from skillplan.viz.motion import Motion

if TYPE_CHECKING:
    from skillplan.viz.viewport import View

_SUFFIXES = (".png", ".svg", ".pdf", ".gif")


def save(
    subject: Skill | Plan | Motion,
    path: PathLike,
    *,
    scene: Scene | None = None,
    view: View | None = None,
) -> None:
    """Write `skill_figure` or `plan_figure` as PNG, SVG or PDF, or a motion as an animated GIF.

    Args:
        scene: obstacles to draw with a skill; a plan has its own.
        view: azimuth and elevation in degrees; by default, from wherever the path shows best.
    """
    from skillplan.viz import animation, sheets

    suffix = check_suffix(path)
    if isinstance(subject, Skill) and suffix == ".gif":
        raise SkillplanError("A .gif shows a plan or a trajectory; a skill is drawn as .png, .svg or .pdf.")
    if scene is not None and not isinstance(subject, Skill):
        raise SkillplanError("A plan is drawn in the scene in which it was checked, and takes no other.")
    with atomic_write(path) as scratch:  # which has the name of a link's target, so the format is spelled out
        if isinstance(subject, Skill):
            sheets.skill_figure(subject, scene=scene, view=view).savefig(scratch, format=suffix[1:])
        elif suffix == ".gif":
            animation.write_gif(Motion.of(subject), scratch, view)
        else:
            sheets.plan_figure(subject, view=view).savefig(scratch, format=suffix[1:])


def check_suffix(path: PathLike) -> str:
    suffix = Path(path).suffix.lower()
    if suffix not in _SUFFIXES:
        raise SkillplanError(f"{path} names no picture format: use {listing(_SUFFIXES)}.")
    return suffix
