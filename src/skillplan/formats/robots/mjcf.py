"""A MuJoCo model as a `Description`. MuJoCo compiles the file, so defaults, includes and units are as it has them."""

import hashlib
import math
import pickle
from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from skillplan.errors import SkillplanError, import_extra
from skillplan.formats.robots.urdf import MOST_LINKS
from skillplan.geometry.pose import IDENTITY, Pose
from skillplan.geometry.shapes import Box, Cylinder, Mesh, Shape, Sphere, triangulate
from skillplan.geometry.vectors import load
from skillplan.robot.description import CollisionRules, Description, Geometry, Inertia, Joint, Mimic

_PLANE = (20.0, 20.0, 0.1)  # m; a slab below the plane, wider than any arm's reach


def describe_mjcf(path: Path) -> Description:
    """Bodies and sites become links. Free and ball joints stay where the file puts them."""
    mujoco = import_extra("mujoco", "mujoco")
    model = mujoco.MjModel.from_xml_path(str(path))
    if model.nbody + model.nsite > MOST_LINKS:
        raise SkillplanError(f"It has more than {MOST_LINKS:,} bodies and sites.")
    bodies = [model.body(body).name or f"body {body}" for body in range(model.nbody)]
    joints = [joint for body in range(1, model.nbody) for joint in _joints_to(mujoco, model, body, bodies)]
    for site in map(model.site, range(model.nsite)):
        if site.name:
            link = f"{site.name} site" if site.name in bodies else site.name
            joints.append(Joint(f"{link} mount", "fixed", bodies[site.bodyid[0]], link, _pose(site.pos, site.quat)))
    collision: dict[str, list[Shape]] = defaultdict(list)
    visual: dict[str, list[Shape]] = defaultdict(list)
    for geom in map(model.geom, range(model.ngeom)):
        collides = geom.contype[0] or geom.conaffinity[0] or geom.id in (*model.pair_geom1, *model.pair_geom2)
        (collision if collides else visual)[bodies[geom.bodyid[0]]] += _shapes(mujoco, model, geom)
    return Description(
        model.names.partition(b"\0")[0].decode(),
        (bodies[0], *(joint.child for joint in joints)),
        tuple(joints),
        {link: _geometry(shapes) for link, shapes in collision.items()},
        {link: _geometry(shapes) for link, shapes in visual.items()},
        _rules(model, bodies, joints),
        {bodies[body]: _inertia(model.body(body)) for body in np.flatnonzero(model.body_mass)},
    )


def _pose(position: Any, wxyz: Any) -> Pose:
    return Pose(position, np.roll(wxyz, -1))


def _joints_to(mujoco: Any, model: Any, index: int, bodies: list[str]) -> list[Joint]:
    """From a body's parent to the body. A joint that is one of several, or off the origin, gets a link of its own."""
    body, kinds = model.body(index), (int(mujoco.mjtJoint.mjJNT_HINGE), int(mujoco.mjtJoint.mjJNT_SLIDE))
    parent, origin, joints = bodies[body.parentid[0]], _pose(body.pos, body.quat), []
    for number in range(body.jntadr[0], body.jntadr[0] + body.jntnum[0]):
        if model.jnt_type[number] not in kinds:
            continue
        name, anchor = _joint_name(model, number), Pose(model.jnt_pos[number])
        lower, upper = model.jnt_range[number].tolist() if model.jnt_limited[number] else (-math.inf, math.inf)
        turning = "revolute" if model.jnt_limited[number] else "continuous"
        kind: Any = turning if model.jnt_type[number] == kinds[0] else "prismatic"
        axis = load(model.jnt_axis[number].tolist())
        joint = Joint(name, kind, parent, f"{name} frame", origin @ anchor, axis, lower, upper)
        origin = joint.fixed_at(-_reference(model, number)).origin
        effort, mimic = _effort(mujoco, model, number), _mimic(mujoco, model, number)
        joints.append(replace(joint, origin=origin, max_effort=effort, mimic=mimic))
        parent, origin = joint.child, anchor.inverse()
    if joints and origin == IDENTITY:
        return [*joints[:-1], replace(joints[-1], child=bodies[index])]
    return [*joints, Joint(f"{bodies[index]} mount", "fixed", parent, bodies[index], origin)]


def _joint_name(model: Any, joint: int) -> str:
    return model.joint(joint).name or f"joint {joint}"


def _reference(model: Any, joint: int) -> float:
    """The joint's value in the pose that the file is written in."""
    return float(model.qpos0[model.jnt_qposadr[joint]])


def _effort(mujoco: Any, model: Any, joint: int) -> float:
    """The joint's own limit, or the most that its actuators give together."""
    drives = (model.actuator_trntype == int(mujoco.mjtTrn.mjTRN_JOINT)) & (model.actuator_trnid[:, 0] == joint)
    total = 0.0
    for actuator in map(model.actuator, np.flatnonzero(drives)):
        force = np.abs(actuator.forcerange).min() if actuator.forcelimited[0] else math.inf
        if actuator.ctrllimited[0] and not (actuator.biastype[0] or actuator.gaintype[0] or actuator.dyntype[0]):
            force = min(force, abs(actuator.gainprm[0]) * np.abs(actuator.ctrlrange).min())  # a plain motor
        total += force * abs(actuator.gear[0])
    own = np.abs(model.jnt_actfrcrange[joint]).min() if model.jnt_actfrclimited[joint] else math.inf
    return float(min(total or math.inf, own or math.inf))


def _mimic(mujoco: Any, model: Any, joint: int) -> Mimic | None:
    couples = (model.eq_type == int(mujoco.mjtEq.mjEQ_JOINT)) & (model.eq_obj1id == joint) & (model.eq_obj2id >= 0)
    for equality in np.flatnonzero(couples & model.eq_active0.astype(bool)):
        source, (offset, multiplier, *higher) = model.eq_obj2id[equality], model.eq_data[equality, :5].tolist()
        if any(higher):
            raise SkillplanError(
                f"Joint {_joint_name(model, joint)!r} follows another along a curve, not in proportion."
            )
        offset += _reference(model, joint) - multiplier * _reference(model, source)
        return Mimic(_joint_name(model, source), multiplier, offset)
    return None


def _shapes(mujoco: Any, model: Any, geom: Any) -> list[Shape]:
    kind = mujoco.mjtGeom(geom.type[0]).name.removeprefix("mjGEOM_").lower()
    pose, (a, b, c) = _pose(geom.pos, geom.quat), geom.size.tolist()
    match kind:
        case "box":
            return [Box((2 * a, 2 * b, 2 * c), pose=pose)]
        case "sphere":
            return [Sphere(a, pose=pose)]
        case "cylinder":
            return [Cylinder(a, 2 * b, pose=pose)]
        case "capsule":
            return [Cylinder(a, 2 * b, pose=pose), *(Sphere(a, pose=pose @ Pose((0, 0, z))) for z in (-b, b))]
        case "ellipsoid":
            vertices, faces = triangulate(Sphere(1.0))
            return [Mesh(vertices * (a, b, c), faces, pose=pose)]
        case "plane":
            return [Box(_PLANE, pose=pose @ Pose((0, 0, -_PLANE[2] / 2)))]
        case "mesh" | "sdf":
            mesh = model.mesh(geom.dataid[0])
            vertices = model.mesh_vert[mesh.vertadr[0] :][: mesh.vertnum[0]]
            return [Mesh(vertices, model.mesh_face[mesh.faceadr[0] :][: model.mesh_facenum[mesh.id]], pose=pose)]
    raise SkillplanError(f"It has a geom of the type {kind}, which cannot be read: give that as a mesh.")


def _geometry(shapes: list[Shape]) -> Geometry:
    return Geometry(hashlib.sha256(pickle.dumps(shapes)).hexdigest(), partial(list, shapes))


def _inertia(body: Any) -> Inertia:
    axes = np.array(_pose(body.ipos, body.iquat).frame[:3])
    x, y, z = map(load, (axes.T * body.inertia @ axes).tolist())
    return Inertia(float(body.mass[0]), load(body.ipos.tolist()), (x, y, z))


def _rules(model: Any, bodies: list[str], joints: list[Joint]) -> CollisionRules | None:
    """The pairs that the file excludes, and each body with its parent where a joint's own link lies between them.

    contype and conaffinity excuse nothing: models use them to speed up simulation, not to say what cannot touch.
    """
    pairs = [(signature >> 16, signature & 0xFFFF) for signature in model.exclude_signature.tolist()]
    parents = {joint.child: joint.parent for joint in joints}
    pairs += [(a, b) for a, b in enumerate(model.body_parentid.tolist()) if a and b and parents[bodies[a]] != bodies[b]]
    return CollisionRules(frozenset(frozenset((bodies[a], bodies[b])) for a, b in pairs)) if pairs else None
