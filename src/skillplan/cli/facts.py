"""What there is to say about each kind of thing, as plain data."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import skillplan as sp
from skillplan.cli.options import end_links

if TYPE_CHECKING:
    from skillplan.robot.description import Description

Facts = dict[str, Any]


def skill_facts(skill: sp.Skill) -> Facts:
    return {
        "kind": "skill",
        "demonstrations": [example.name for example in skill.demonstrations],
        "duration": skill.duration,
        "orientation": skill.oriented,
        "order": skill.order,
        "stages": [stage_facts(stage) for stage in skill.stages],
        "route_weights": [route.weight for route in skill.routes],
        "start": skill.positions(0.0),
        "end": skill.positions(1.0),
        "channels": skill.channel_names,
        "objects": {name: _pose_facts(pose) for name, pose in skill.objects.items()},
        "notes": skill.notes,
    }


def stage_facts(stage: sp.Stage) -> Facts:
    names = ("kind", "begin", "end", "tolerance", "angle_tolerance", "steady", "freed", "object", "evidence")
    return {name: getattr(stage, name) for name in names}


def description_facts(description: Description) -> Facts:
    limits = ("lower", "upper", "max_velocity", "max_acceleration")
    return {
        "kind": "robot",
        "name": description.name,
        "links": description.links,
        "end_links": end_links(description),
        "groups": list(description.groups),
        "links_without_collision_shapes": [link for link in description.links if link not in description.collision],
        "joints": {
            joint.name: {
                "type": joint.kind,
                **{limit: getattr(joint, limit) for limit in limits},
                "mimics": joint.mimic and joint.mimic.source,
            }
            for joint in description.joints
            if joint.kind != "fixed"
        },
    }


def robot_facts(robot: sp.Robot) -> Facts:
    """As the planner sees it: the chain to the tool, with defaults where the files state no limit."""
    facts = description_facts(robot.description)
    limits = ("lower", "upper", "max_velocity", "max_acceleration", "max_jerk", "max_effort")
    chain = {
        name: facts["joints"][name] | {limit: getattr(robot, limit)[dof] for limit in limits}
        for dof, name in enumerate(robot.joint_names)
    }
    others = [name for name in facts["joints"] if name not in chain]
    return facts | {
        "tool": robot.tool,
        "joints": chain,
        "other_joints": others,
        "assumed_limits": robot.assumed_limits,
        "max_tool_speed": robot.max_tool_speed,
    }


def scene_facts(scene: sp.Scene) -> Facts:
    return {
        "kind": "scene",
        "obstacles": {obstacle.name: _obstacle_facts(obstacle) for obstacle in scene.obstacles},
        "allowed_contacts": scene.allowed_contacts,
    }


def trajectory_facts(trajectory: sp.Trajectory) -> Facts:
    orders = (trajectory.velocities is not None) + (trajectory.accelerations is not None)
    return {
        "kind": "trajectory",
        "joints": trajectory.joint_names,
        "points": len(trajectory.times),
        "duration": trajectory.duration,
        "interpolation": ("linear", "cubic", "quintic")[orders],
        "start": trajectory.positions[0],
        "end": trajectory.positions[-1],
        "channels": list(trajectory.channels),
    }


def _pose_facts(pose: sp.Pose) -> Facts:
    return {"position": pose.position, "quat_xyzw": pose.orientation}


def _obstacle_facts(obstacle: Any) -> Facts:
    sizes = {
        key: getattr(obstacle, key) for key in ("size", "radius", "length", "resolution") if hasattr(obstacle, key)
    }
    for key in ("vertices", "points"):
        if (points := getattr(obstacle, key, None)) is not None:
            sizes |= {key: len(points), "size": points.max(axis=0) - points.min(axis=0)}
    if isinstance(obstacle, sp.Compound):
        sizes["parts"] = len(obstacle.leaves)
    sizes |= {key: getattr(obstacle, key) for key in ("mass", "frame_id") if getattr(obstacle, key)}
    return {"type": type(obstacle).__name__, **_pose_facts(obstacle.pose), **sizes}
