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
import yaml

import skillplan as sp

STEP = 0.002  # m that the robot moves between the poses that are tested
_SURVEYED_POSES = 200
_TOUCHING = 0.001  # m
_ROUNDING = 1e-5
_CORNERS = np.indices((2, 2, 2)).reshape(3, 8).T.astype(bool)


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

    def _values(self, name, qs, others):
        if name in self.joint_names:
            return qs[:, self.joint_names.index(name)]
        if mimic := self._mimics.get(name):
            leader = self._values(mimic["joint"], qs, others)
            return float(mimic.get("multiplier", 1)) * leader + float(mimic.get("offset", 0))
        return np.broadcast_to(others.get(name, self._rest[name]), len(qs))

    def configurations(self, qs, others=None):
        """Pinocchio's vectors for joint positions (M, joints), and for `others` off the chain as {name: (M,)}.

        It keeps a continuous joint as cosine and sine.
        """
        columns = []
        for name in self._rest:
            values = self._values(name, np.atleast_2d(qs), others or {})
            columns += [np.cos(values), np.sin(values)] if self._joint(name).nq == 2 else [values]
        return np.column_stack(columns)

    def link_matrices(self, q):
        """Link name -> (4, 4) transform in the world."""
        pin.framesForwardKinematics(self.model, self.data, self.configurations(q)[0])
        frames = zip(self.model.frames, self.data.oMf)
        return {frame.name: (self.base * placed).homogeneous for frame, placed in frames if frame.type == pin.BODY}


class Judge(ExactArm):
    """Every two links are tested unless a joint joins them or the SRDF disables the pair.

    With no SRDF, two links that are within 1 mm in every pose are left out instead.
    """

    def __init__(self, urdf, tool, srdf, joint_names, limits=None):
        """`limits` is a file as MoveIt's. With it, acceleration, jerk and torque are judged as well."""
        super().__init__(urdf, joint_names)
        self.tool, self.tool_frame = tool, self.model.getFrameId(tool, pin.BODY)
        self.max_rates, self.max_effort = [self.max_velocity], None
        if limits:
            stated = yaml.safe_load(Path(limits).read_text())["joint_limits"]
            *self.max_rates, self.max_effort = (
                np.array([stated[name][f"max_{kind}"] for name in joint_names])
                for kind in ("velocity", "acceleration", "jerk", "effort")
            )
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
        by_links, kept = {}, []
        for a, b in pairs:
            by_links.setdefault((self.links[a], self.links[b]), []).append((a, b))
        for own in by_links.values():
            world = World(self, self.parts, self.links, own)
            for request in world.state.collisionRequests:
                request.security_margin = _TOUCHING
            kept += [] if all(world.collides(pose) for pose in poses) else own
        return kept

    def random_joints(self, rng, count=None):
        lower, upper = np.nan_to_num([self.lower, self.upper], neginf=-np.pi, posinf=np.pi)
        return rng.uniform(lower, upper, None if count is None else (count, len(lower)))

    def outlines(self, q):
        """For each part that moves, the world points (V, 3) of its convex hull."""
        links = self.link_matrices(q)
        return [trimesh.transform_points(self._outlines[index], links[self.links[index]]) for index in self.moving]

    def tool_poses(self, qs):
        """(M, 4, 4) for joint positions (M, joints)."""
        poses = []
        for configuration in self.configurations(qs):
            pin.forwardKinematics(self.model, self.data, configuration)
            poses.append(pin.updateFramePlacement(self.model, self.data, self.tool_frame).homogeneous)
        return np.array(poses)

    def broken_limit(self, motion, held=(), during=(-np.inf, np.inf)):
        """In words, or None. Torque is judged `during` two times, with each held shape's mass at its origin."""
        times, (positions, *rates) = motion.rates()
        if (positions < self.lower - _ROUNDING).any() or (positions > self.upper + _ROUNDING).any():
            return "a joint leaves its range"
        for rate, limit, name in zip(rates, self.max_rates, ("velocity", "acceleration", "jerk")):
            if (share := (np.abs(rate) / limit).max(initial=0)) > 1 + _ROUNDING:
                return f"a joint's {name} is {share:.5f} times its limit"
        if self.max_effort is None or times is None:
            return None
        model, tool = self.model.copy(), self.model.frames[self.tool_frame]
        for shape in held:
            centre = (tool.placement * se3(shape.pose)).translation
            model.inertias[tool.parentJoint] += pin.Inertia(shape.mass or 0.0, centre, np.zeros((3, 3)))
        rows = np.flatnonzero((times >= during[0]) & (times <= during[1]))
        rows = rows[:: len(rows) // 400 + 1]
        dofs, motions = [self._joint(name).idx_v for name in self.joint_names], np.zeros((len(rows), 2, model.nv))
        motions[:, 0, dofs], motions[:, 1, dofs] = rates[0][rows], rates[1][rows]
        torques = [
            pin.rnea(model, self.data, q, *rest)[dofs] for q, rest in zip(self.configurations(positions[rows]), motions)
        ]
        share = (np.abs(torques) / self.max_effort).max() if torques else 0.0
        return f"a joint's torque is {share:.5f} times its limit" if share > 1 + _ROUNDING else None

    def world(self, obstacles=(), held=(), allowed=(), with_self=True):
        """The robot with held shapes, among obstacles; `allowed` lists (link, obstacle) names that may touch."""
        parts, names, pairs, moving = (
            list(self.parts),
            list(self.links),
            list(self.pairs) * with_self,
            list(self.moving),
        )
        tool = self.model.frames[self.tool_frame]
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
        return World(self, parts, names, pairs, [shape for shape in obstacles if isinstance(shape, sp.Mesh)], held)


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
        mesh.update_faces(mesh.area_faces > 0)  # Coal finds a sphere to hit a triangle of no area from centimetres away
        part.geometry = coal_shape(mesh)
    return mesh


class World:
    """Collision pairs, ready to be asked. A margin is metres, for all pairs or for each."""

    def __init__(self, judge, parts, names, pairs, meshes=(), held=()):
        self.judge, self.names, self.pairs, self.meshes, self.held = judge, names, pairs, meshes, held
        self.named_pairs = [(names[a], names[b]) for a, b in pairs]
        self.geometry = pin.GeometryModel()
        for part in parts:
            part.geometry.computeLocalAABB()
            self.geometry.addGeometryObject(part)
        for pair in pairs:
            self.geometry.addCollisionPair(pin.CollisionPair(*pair))
        self.state = pin.GeometryData(self.geometry)
        self._requests, self._margins = list(self.state.collisionRequests), np.zeros(len(pairs))
        for request in self._requests:
            request.enable_contact = False

    def collides(self, configuration, first_only=True):
        judge = self.judge
        return pin.computeCollisions(judge.model, judge.data, self.geometry, self.state, configuration, first_only)

    def near(self, q, margin):
        """(pairs,) whether each is within its margin."""
        self._keep(margin)
        self.collides(self.judge.configurations(q)[0], first_only=False)
        return np.array([result.isCollision() for result in self.state.collisionResults])

    def contact(self, qs, margin=0.0, others=None):
        """The names of the first two things that come within `margin` at joint positions (M, joints), or None."""
        self._keep(margin)
        for configuration in self.judge.configurations(qs, others):
            if self.collides(configuration):
                return self.named_pairs[[result.isCollision() for result in self.state.collisionResults].index(True)]
        return self._buried(np.atleast_2d(qs)[0])

    def _keep(self, margin):
        margins = np.broadcast_to(margin, len(self.pairs))
        for index in np.flatnonzero(margins != self._margins):
            self._requests[index].security_margin = float(margins[index])
        self._margins = margins.copy()

    def _buried(self, q):
        """Coal sees only a mesh's surface, so a link that begins inside a closed one needs a test of its own."""
        for shape in self.meshes:
            mesh = trimesh.Trimesh(shape.vertices, shape.faces).apply_transform(se3(shape.pose).homogeneous)
            for index, outline in zip(self.judge.moving, self.judge.outlines(q) if mesh.is_volume else ()):
                is_tested = (index, self.names.index(shape.name)) in self.pairs
                if is_tested and mesh.contains(outline[:1])[0]:
                    return self.names[index], shape.name
        return None

    def objection(self, motion, margin=0.0):
        """What is wrong with a motion, or None."""
        if broken := self.judge.broken_limit(motion, self.held):
            return broken
        contact = self.contact(motion.at(self.evenly_spaced(motion, motion.begin, motion.end)), margin)
        return contact and "{} hits {}".format(*contact)

    def corners(self, qs):
        """(M, points, 3) the corners of the moving parts' boxes, at joint positions (M, joints)."""
        judge, parts = self.judge, list(self.geometry.geometryObjects)
        moving = [part for part in parts if part.parentJoint]
        joints, local = [part.parentJoint for part in moving], []
        for part in moving:
            box, placement = part.geometry.aabb_local, part.placement
            local.append(np.where(_CORNERS, box.max_, box.min_) @ placement.rotation.T + placement.translation)
        frames = []
        for configuration in judge.configurations(qs):
            pin.forwardKinematics(judge.model, judge.data, configuration)
            frames.append([placed.homogeneous for placed in judge.data.oMi])
        frames = np.array(frames)[:, joints]
        return (np.array(local) @ frames[..., :3, :3].swapaxes(-1, -2) + frames[..., None, :3, 3]).reshape(
            len(qs), -1, 3
        )

    def evenly_spaced(self, motion, begin, end):
        """Times from `begin` to `end`, between which no corner moves by much more than STEP."""
        times = np.linspace(begin, end, 1000)
        turned = np.append(0.0, np.linalg.norm(np.diff(motion.at(times), axis=0), axis=1).cumsum())
        marks = np.linspace(0, turned[-1], int(np.clip(8 * turned[-1], 4, 60)))
        steps = np.linalg.norm(np.diff(self.corners(motion.at(np.interp(marks, turned, times))), axis=0), axis=2)
        travel = np.append(0.0, steps.max(axis=1).cumsum())
        return np.unique(
            [begin, *np.interp(np.interp(np.arange(0, travel[-1], STEP), travel, marks), turned, times), end]
        )
