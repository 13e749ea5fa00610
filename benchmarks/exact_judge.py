"""A second opinion on a motion, from Pinocchio and Coal on the robot's own meshes.

Nothing here computes with skillplan: its poses and shapes are read only as plain data.
"""

from itertools import combinations
from pathlib import Path
from xml.etree import ElementTree

import coal
import numpy as np
import pinocchio as pin
import trimesh
from scipy.interpolate import CubicHermiteSpline

import skillplan as sp

STEP = 0.002  # m that the robot moves between the poses that are tested
_SURVEYED_POSES = 200
_TOUCHING = 0.001  # m
_ROUNDING = 1e-5


def se3(pose):
    return pin.XYZQUATToSE3(np.array([*pose.position, *pose.orientation]))


def coal_shape(shape):
    if isinstance(shape, sp.Box):
        return coal.Box(*shape.size)
    if isinstance(shape, sp.Sphere):
        return coal.Sphere(shape.radius)
    if isinstance(shape, sp.Cylinder):
        return coal.Cylinder(shape.radius, shape.length)
    model = coal.BVHModelOBBRSS()
    model.beginModel(len(shape.faces), len(shape.vertices))
    model.addVertices(np.array(shape.vertices))
    model.addTriangles(np.array(shape.faces, dtype=np.int64))
    model.endModel()
    return model


class ExactArm:
    """Pinocchio's kinematics, driven by the named joints. Mimics follow, and other joints rest."""

    def __init__(self, urdf, joint_names, base=None, rest=None):
        self.model = model = pin.buildModelFromUrdf(str(urdf))
        self.data = model.createData()
        self.base = pin.SE3.Identity() if base is None else se3(base)
        self.joint_names = list(joint_names)
        self._mimics = {
            joint.get("name"): mimic.attrib
            for joint in ElementTree.parse(urdf).findall("joint")
            if (mimic := joint.find("mimic")) is not None
        }
        self._rest = {name: np.clip(0.0, *self._range(name)) for name in list(model.names)[1:]} | (rest or {})
        self.lower, self.upper = np.transpose([self._range(name) for name in joint_names])
        self.max_velocity = model.velocityLimit[[self._joint(name).idx_v for name in joint_names]]

    def _joint(self, name):
        return self.model.joints[self.model.getJointId(name)]

    def _range(self, name):
        joint = self._joint(name)
        if joint.nq == 2:
            return -np.inf, np.inf
        return self.model.lowerPositionLimit[joint.idx_q], self.model.upperPositionLimit[joint.idx_q]

    def _values(self, name, qs):
        if name in self.joint_names:
            return qs[:, self.joint_names.index(name)]
        if mimic := self._mimics.get(name):
            return float(mimic.get("multiplier", 1)) * self._values(mimic["joint"], qs) + float(mimic.get("offset", 0))
        return np.full(len(qs), self._rest[name])

    def configurations(self, qs):
        """Pinocchio's vectors for joint positions (M, joints); it keeps a continuous joint as cosine and sine."""
        columns = []
        for name in self._rest:
            values = self._values(name, np.atleast_2d(qs))
            columns += [np.cos(values), np.sin(values)] if self._joint(name).nq == 2 else [values]
        return np.column_stack(columns)

    def link_matrices(self, q):
        """Link name -> (4, 4) transform in the world."""
        pin.framesForwardKinematics(self.model, self.data, self.configurations(q)[0])
        frames = zip(self.model.frames, self.data.oMf)
        return {frame.name: (self.base * placed).homogeneous for frame, placed in frames if frame.type == pin.BODY}


class Judge(ExactArm):
    """Every two links are tested unless a joint joins them or the SRDF disables the pair.

    With no SRDF, a pair whose meshes are within 1 mm in every pose is left out instead.
    """

    def __init__(self, urdf, tool, srdf, joint_names):
        super().__init__(urdf, joint_names)
        self.tool = tool
        folders = [str(folder) for folder in Path(urdf).parents]
        self.parts = [
            part.clone()
            for part in pin.buildGeomFromUrdf(
                self.model, str(urdf), pin.COLLISION, package_dirs=folders
            ).geometryObjects
        ]
        self.links = [self.model.frames[part.parentFrame].name for part in self.parts]
        self.meshes = [  # each in its link's frame
            _reloaded(part).apply_transform(
                (self.model.frames[part.parentFrame].placement.inverse() * part.placement).homogeneous
            )
            for part in self.parts
        ]
        self._outlines = [np.array(mesh.convex_hull.vertices) for mesh in self.meshes]
        self._carriers = [self._carrier(part.parentJoint) for part in self.parts]
        self.moving = [index for index, carrier in enumerate(self._carriers) if carrier]
        self.pairs = self._self_pairs(urdf, srdf)

    def _carrier(self, joint):
        """The last driven joint on the way from the base."""
        while joint and self.model.names[joint] not in self.joint_names:
            joint = self.model.parents[joint]
        return joint

    def _self_pairs(self, urdf, srdf):
        joints = ElementTree.parse(urdf).findall("joint")
        skipped = [{joint.find(end).get("link") for end in ("parent", "child")} for joint in joints]
        if srdf:
            rules = ElementTree.parse(srdf).findall("disable_collisions")
            skipped += [{rule.get("link1"), rule.get("link2")} for rule in rules]
        pairs = [
            (a, b)
            for a, b in combinations(range(len(self.parts)), 2)
            if self._carriers[a] != self._carriers[b] and {self.links[a], self.links[b]} not in skipped
        ]
        if srdf:
            return pairs
        poses = self.configurations(self.random_joints(np.random.default_rng(1), _SURVEYED_POSES))
        worlds = [World(self, self.parts, self.links, [pair]) for pair in pairs]
        for world in worlds:
            world.state.collisionRequests[0].security_margin = _TOUCHING
        return [pair for pair, world in zip(pairs, worlds) if not all(world.collides(pose) for pose in poses)]

    def random_joints(self, rng, count=None):
        lower, upper = np.nan_to_num([self.lower, self.upper], neginf=-np.pi, posinf=np.pi)
        return rng.uniform(lower, upper, None if count is None else (count, len(lower)))

    def outlines(self, q):
        """For each part that moves, the world points (V, 3) of its convex hull."""
        links = self.link_matrices(q)
        return [trimesh.transform_points(self._outlines[index], links[self.links[index]]) for index in self.moving]

    def world(self, obstacles=(), held=(), allowed=(), with_self=True):
        """The robot with held shapes, among obstacles; `allowed` lists (link, obstacle) names that may touch."""
        parts, names, pairs, moving = (
            list(self.parts),
            list(self.links),
            list(self.pairs) * with_self,
            list(self.moving),
        )
        tool = self.model.frames[self.model.getFrameId(self.tool, pin.BODY)]
        for shape in held:
            carrier = self._carrier(tool.parentJoint)
            pairs += [(index, len(parts)) for index, other in enumerate(self._carriers) if other != carrier]
            moving.append(len(parts))
            placement = tool.placement * se3(shape.pose)
            parts.append(pin.GeometryObject(shape.name, tool.parentJoint, placement, coal_shape(shape)))
            names.append(shape.name)
        for shape in obstacles:
            pairs += [(index, len(parts)) for index in moving if (names[index], shape.name) not in allowed]
            parts.append(pin.GeometryObject(shape.name, 0, se3(shape.pose), coal_shape(shape)))
            names.append(shape.name)
        return World(self, parts, names, pairs, [shape for shape in obstacles if isinstance(shape, sp.Mesh)])


def _reloaded(part):
    """The part's surface. Coal's own loader scrambles some OBJ files, so trimesh reads meshes."""
    solid = part.geometry
    if isinstance(solid, coal.Box):
        mesh = trimesh.creation.box(2 * solid.halfSide)
    elif isinstance(solid, coal.Sphere):
        mesh = trimesh.creation.icosphere(3, solid.radius)
    elif isinstance(solid, coal.Cylinder):
        mesh = trimesh.creation.cylinder(solid.radius, 2 * solid.halfLength, sections=90)
    else:
        mesh = trimesh.load(part.meshPath, force="mesh").apply_scale(part.meshScale)
        part.geometry = coal_shape(mesh)
    return mesh


class World:
    """Collision pairs, ready to be asked."""

    def __init__(self, judge, parts, names, pairs, meshes=()):
        self.judge, self.names, self.pairs, self.meshes = judge, names, pairs, meshes
        self.geometry = pin.GeometryModel()
        for part in parts:
            part.geometry.computeLocalAABB()
            self.geometry.addGeometryObject(part)
        for pair in pairs:
            self.geometry.addCollisionPair(pin.CollisionPair(*pair))
        self.state = pin.GeometryData(self.geometry)

    def collides(self, configuration):
        return pin.computeCollisions(self.judge.model, self.judge.data, self.geometry, self.state, configuration, True)

    def contact(self, qs, margin=0.0):
        """The names of the first two things that come within `margin` at joint positions (M, joints), or None."""
        for request in self.state.collisionRequests:
            request.security_margin = margin
            request.enable_contact = False
        for configuration in self.judge.configurations(qs):
            if self.collides(configuration):
                first = [result.isCollision() for result in self.state.collisionResults].index(True)
                return tuple(self.names[index] for index in self.pairs[first])
        return self._buried(np.atleast_2d(qs)[0])

    def _buried(self, q):
        """Coal sees only a mesh's surface, so a link that begins inside a closed one needs a test of its own."""
        for shape in self.meshes:
            mesh = trimesh.Trimesh(shape.vertices, shape.faces).apply_transform(se3(shape.pose).homogeneous)
            for index, outline in zip(self.judge.moving, self.judge.outlines(q) if mesh.is_volume else ()):
                is_tested = (index, self.names.index(shape.name)) in self.pairs
                if is_tested and mesh.contains(outline[:1])[0]:
                    return self.names[index], shape.name
        return None

    def objection(self, times, positions, velocities=None, margin=0.0):
        """What is wrong with the cubic through waypoints, or with straight lines if there are no velocities."""
        judge = self.judge
        fine = np.union1d(times, np.linspace(times[0], times[-1], 8000))
        if velocities is None:
            qs = np.column_stack([np.interp(fine, times, column) for column in np.transpose(positions)])
            rates = np.diff(positions, axis=0) / np.diff(times)[:, None]
        else:
            curve = CubicHermiteSpline(times, positions, velocities)
            qs, rates = curve(fine), curve(fine, 1)
        if (qs < judge.lower - _ROUNDING).any() or (qs > judge.upper + _ROUNDING).any():
            return "a joint leaves its range"
        if (np.abs(rates) > judge.max_velocity * (1 + _ROUNDING)).any():
            return "a joint is too fast"
        contact = self.contact(self._evenly_spaced(qs), margin)
        return contact and "{} hits {}".format(*contact)

    def _evenly_spaced(self, qs):
        """Those of many poses along a path between which the corners of the parts' boxes move by about STEP."""
        judge = self.judge
        moving = [index for index, part in enumerate(self.geometry.geometryObjects) if part.parentJoint]
        boxes = [self.geometry.geometryObjects[index].geometry.aabb_local for index in moving]
        corners = np.array([trimesh.bounds.corners([box.min_, box.max_]) for box in boxes])
        rows = np.linspace(0, len(qs) - 1, 50).astype(int)
        frames = []
        for configuration in judge.configurations(qs[rows]):
            pin.updateGeometryPlacements(judge.model, judge.data, self.geometry, self.state, configuration)
            placed = self.state.oMg
            frames.append([placed[index].homogeneous for index in moving])
        moves = np.diff(frames, axis=0)
        steps = np.linalg.norm(corners @ moves[..., :3, :3].swapaxes(-1, -2) + moves[..., None, :3, 3], axis=-1)
        travel = np.concatenate([[0], steps.max(axis=(1, 2)).cumsum()])
        wanted = np.interp(np.arange(0, travel[-1], STEP), travel, rows)
        return qs[np.unique([0, *wanted.astype(int), len(qs) - 1])]
