"""Simulated recordings of a small arm, written in each format by code that shares nothing with the readers."""

import json
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

JOINTS = ("waist", "shoulder", "slide")
EPOCH_NS = 1_700_000_000_000_000_000
URDF = """<robot name="crane">
  <link name="base"/><link name="turret"/><link name="boom"/><link name="tool"/>
  <joint name="waist" type="continuous"><parent link="base"/><child link="turret"/>
    <origin xyz="0 0 0.3"/><axis xyz="0 0 1"/></joint>
  <joint name="shoulder" type="revolute"><parent link="turret"/><child link="boom"/>
    <axis xyz="0 1 0"/><limit lower="-1" upper="2" velocity="1" effort="1"/></joint>
  <joint name="slide" type="prismatic"><parent link="boom"/><child link="tool"/>
    <axis xyz="1 0 0"/><limit lower="0" upper="0.8" velocity="1" effort="1"/></joint>
</robot>"""
CUP = (0.5, -0.2, 0.1, 0.0, 0.0, 0.6, 0.8)


@dataclass
class Take:
    """The arm's joints, and its tool's poses in closed form."""

    times: np.ndarray
    joints: np.ndarray
    gripper: np.ndarray

    @classmethod
    def simulated(cls, seed=0, samples=120, rate=50):
        phase = np.linspace(0, 1, samples)[:, None]
        start = np.array([-0.6, -0.3, 0.3]) + np.random.default_rng(seed).uniform(-0.08, 0.08, 3)
        joints = start + ([0.9, 0.4, 0.6] - start) * phase + [0.0, -0.3, 0.05] * np.sin(np.pi * phase)
        return cls(np.arange(samples) / rate, joints, 0.04 * phase[:, 0])

    @property
    def turns(self):
        return Rotation.from_euler("ZY", self.joints[:, :2])

    @property
    def positions(self):
        return self.turns.apply(self.joints[:, 2:] * [1, 0, 0]) + np.array([0, 0, 0.3])

    @property
    def poses(self):
        return np.hstack([self.positions, self.turns.as_quat()])

    @property
    def stamps(self):
        return (EPOCH_NS + np.round(self.times * 1e9).astype(np.int64)).tolist()


def table(path, header, *columns, separator=","):
    np.savetxt(path, np.column_stack(columns), "%.9g", separator, header=header, comments="", encoding="utf-8")
    return path


def _lines(path, header, rows):
    path.write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n")
    return path


def pose_csv(stem, take):
    return table(stem.with_suffix(".csv"), "t,x,y,z,qx,qy,qz,qw", take.times, take.poses)


def joint_csv(stem, take):
    """Alphabetical, which is not the chain's order."""
    return table(stem.with_suffix(".csv"), "shoulder,slide,t,waist", take.joints[:, 1:], take.times, take.joints[:, 0])


def tum(stem, take):
    header = "# a path of the tool, simulated for a test\n# timestamp tx ty tz qx qy qz qw"
    return table(stem.with_suffix(".txt"), header, take.times, take.poses, separator=" ")


def ur_rtde(stem, take):
    """The controller's base frame faces the other way."""
    half_turn = Rotation.from_euler("z", 180, degrees=True)
    pose = np.hstack([half_turn.apply(take.positions), (half_turn * take.turns).as_rotvec()])
    header = " ".join(["timestamp", *(f"{kind}_TCP_pose_{at}" for kind in ("target", "actual") for at in range(6))])
    return table(stem.with_suffix(".csv"), header, take.times + 6000, pose + 0.1, pose, separator=" ")


def plotjuggler(stem, take):
    header = ["__time", "/joint_states/finger/position", "/joint_states/finger/velocity", "/odom/covariance[4,4]"]
    header += [f"/joint_states/{name}/{field}" for field in ("position", "effort") for name in JOINTS]
    rows = []
    for time, joints, gripper in zip(take.times + 1.7e9, take.joints.round(9).tolist(), take.gripper.round(9)):
        rows += [[time, "", "", "", *joints, 1, 2, 3], [time, gripper, 0, *[""] * 7], [time + 0.004, *[""] * 9]]
    return _lines(stem.with_suffix(".csv"), ",".join(header), rows)


def _joint_messages(take):
    """The gripper speaks first and in turn with the arm, whose joints come in changing order."""
    for at, (stamp, joints, gripper) in enumerate(zip(take.stamps, take.joints.round(9), take.gripper.round(9))):
        order = np.roll([0, 1, 2], at)
        yield stamp, ["finger"], [gripper]
        yield stamp, [JOINTS[joint] for joint in order], joints[order].tolist()


def rostopic_joints(stem, take):
    header = "%time,field.header.seq,field.header.stamp,field.header.frame_id,field.name0,field.position0,field.effort0"
    rows = (
        [stamp + 7_000_000 * (seq % 3), seq, stamp, "", *names, *values, *[9.0] * len(names)]
        for seq, (stamp, names, values) in enumerate(_joint_messages(take))
    )
    return _lines(stem.with_suffix(".csv"), header, rows)


def rostopic_poses(stem, take):
    fields = ["header.seq", "header.stamp", "header.frame_id", *(f"pose.position.{axis}" for axis in "xyz")]
    fields += [f"pose.orientation.{axis}" for axis in "xyzw"]
    rows = ([stamp + 500, 0, stamp, "base", *pose] for stamp, pose in zip(take.stamps, take.poses.round(9).tolist()))
    return _lines(stem.with_suffix(".csv"), ",".join(["%time", *(f"field.{field}" for field in fields)]), rows)


def _tf_messages(take):
    for stamp, (waist, shoulder, slide) in zip(take.stamps, take.joints.tolist()):
        yield stamp, [("base", "turret", (0, 0, 0.3, 0, 0, np.sin(waist / 2), np.cos(waist / 2)))]
        boom = ("/turret", "/boom", (0, 0, 0, 0, np.sin(shoulder / 2), 0, np.cos(shoulder / 2)))
        yield stamp, [boom, ("boom", "tool", (slide, 0, 0, 0, 0, 0, 1))]


def rostopic_tf(stem, take):
    fields = ["header.seq", "header.stamp", "header.frame_id", "child_frame_id"]
    fields += [f"transform.translation.{axis}" for axis in "xyz"] + [f"transform.rotation.{axis}" for axis in "xyzw"]
    rows = (
        [stamp, *(cell for parent, child, pose in links for cell in (0, stamp, parent, child, *pose))]
        for stamp, links in _tf_messages(take)
    )
    return _lines(stem.with_suffix(".csv"), ",".join(["%time", *(f"field.transforms0.{x}" for x in fields)]), rows)


class Bag:
    """Writes a "ros1", "sqlite" or "mcap" bag. Messages arrive 100 s after their stamps, as in simulated time."""

    def __init__(self, stem, storage="mcap"):
        from rosbags import rosbag1, rosbag2, typesys

        self.ros1 = storage == "ros1"
        self.path = stem.with_suffix(".bag") if self.ros1 else stem
        self.store = typesys.get_typestore(typesys.Stores.ROS1_NOETIC if self.ros1 else typesys.Stores.LATEST)
        if self.ros1:
            definition = "geometry_msgs/TransformStamped[] transforms"
            self.store.register(typesys.get_types_from_msg(definition, "tf2_msgs/msg/TFMessage"))
            self.writer = rosbag1.Writer(self.path)
        else:
            plugin = rosbag2.StoragePlugin.MCAP if storage == "mcap" else rosbag2.StoragePlugin.SQLITE3
            self.writer = rosbag2.Writer(self.path, version=8, storage_plugin=plugin)
        self.connections, self.messages = {}, []

    def __enter__(self):
        self.writer.open()
        return self

    def __exit__(self, *_):
        serialize = self.store.serialize_ros1 if self.ros1 else self.store.serialize_cdr
        for topic, stamp, message in sorted(self.messages, key=lambda entry: entry[1]):
            if topic not in self.connections:
                self.connections[topic] = self.writer.add_connection(topic, message.__msgtype__, typestore=self.store)
            self.writer.write(self.connections[topic], stamp + 10**11, serialize(message, message.__msgtype__))
        self.writer.close()

    def make(self, kind, *fields):
        return self.store.types[kind.replace("/", "/msg/")](*fields)

    def header(self, stamp, frame):
        time = self.make("builtin_interfaces/Time", *divmod(stamp, 10**9))
        return self.make("std_msgs/Header", *[0] * self.ros1, time, frame)

    def joints(self, take, topic="/joint_states"):
        for stamp, names, values in _joint_messages(take):
            arrays = np.array(values), np.full(len(names), np.nan), np.zeros(0)
            message = self.make("sensor_msgs/JointState", self.header(stamp, ""), names, *arrays)
            self.messages.append((topic, stamp, message))

    def poses(self, topic, stamps, poses, frame="base", stamped=True):
        for stamp, pose in zip(stamps, poses):
            parts = self.make("geometry_msgs/Point", *pose[:3]), self.make("geometry_msgs/Quaternion", *pose[3:])
            fields = self.header(stamp * stamped, frame), self.make("geometry_msgs/Pose", *parts)
            self.messages.append((topic, stamp, self.make("geometry_msgs/PoseStamped", *fields)))

    def transform(self, stamp, parent, child, pose):
        parts = self.make("geometry_msgs/Vector3", *pose[:3]), self.make("geometry_msgs/Quaternion", *pose[3:])
        transform = self.make("geometry_msgs/Transform", *parts)
        return self.make("geometry_msgs/TransformStamped", self.header(stamp, parent), child, transform)

    def tf(self, messages, topic="/tf"):
        for stamp, links in messages:
            transforms = [self.transform(stamp, *link) for link in links]
            self.messages.append((topic, stamp, self.make("tf2_msgs/TFMessage", transforms)))

    def arm_tf(self, take):
        self.tf(_tf_messages(take))

    def transforms(self, take):
        for stamp, pose in zip(take.stamps, take.poses):
            self.messages.append(("/tool", stamp, self.transform(stamp, "base", "tool", pose)))

    def tool(self, take):
        self.poses("/tool", take.stamps, take.poses)


def _bag_writer(storage, fill):
    def write(stem, take):
        with Bag(stem, storage) as bag:
            fill(bag, take)
        return bag.path

    return write


def lerobot(root, takes, version=3, joints=lambda take: take.joints):
    import pyarrow as pa
    import pyarrow.parquet as pq

    names = [*JOINTS, "gripper"]
    state = {
        "dtype": "float32",
        "shape": [4],
        "names": [f"{n}.pos" for n in names] if version == 3 else {"motors": names},
    }
    (root / "meta").mkdir(parents=True)
    (root / "data/chunk-000").mkdir(parents=True)
    (root / "meta/info.json").write_text(json.dumps({"features": {"observation.state": state, "action": state}}))
    tables = []
    for episode, take in enumerate(takes):
        states = pa.FixedSizeListArray.from_arrays(np.c_[joints(take), take.gripper].astype("f4").ravel(), 4)
        states = states if version == 3 else states.cast(pa.list_(pa.float32()))
        columns = {"timestamp": take.times.astype("f4"), "episode_index": np.full(len(states), episode)}
        tables.append(pa.table(columns | {"observation.state": states, "action": states}))
    for at, episodes in enumerate([pa.concat_tables(tables)] if version == 3 else tables):
        name = "file-000" if version == 3 else f"episode_{at:06d}"
        pq.write_table(episodes, root / f"data/chunk-000/{name}.parquet")
    return root


def parquet(stem, take):
    import pyarrow as pa
    import pyarrow.parquet as pq

    columns = {"time": np.array(take.stamps, "datetime64[ns]"), "operator": ["A"] * len(take.times)}
    columns |= dict(zip(("x", "y", "z", "qx", "qy", "qz", "qw"), take.poses.T))
    pq.write_table(pa.table(columns), stem.with_suffix(".parquet"))
    return stem.with_suffix(".parquet")


def ros2_joints(stem, take):
    """No header; a blank frame, and a blank for the efforts."""
    rows = [
        [*divmod(stamp, 10**9), "", *names, *values, *[0.0] * len(names), ""]
        for stamp, names, values in _joint_messages(take)
    ]
    return _lines(stem.with_suffix(".csv"), "WARNING: topic [/joint_states] does not appear to be published yet", rows)


def ros2_poses(stem, take):
    first, *rows = ([*divmod(stamp, 10**9), "base", *pose] for stamp, pose in zip(take.stamps, take.poses.tolist()))
    return _lines(stem.with_suffix(".csv"), ",".join(map(str, first)), rows)


def ros2_tf(stem, take):
    first, *rows = (
        [cell for parent, child, pose in links for cell in (*divmod(stamp, 10**9), parent, child, *pose)]
        for stamp, links in _tf_messages(take)
    )
    return _lines(stem.with_suffix(".csv"), ",".join(map(str, first)), rows)


def optitrack(stem, take):
    """A rigid body with its error, and one of its markers, which is hidden at times."""
    header = [
        "Format Version,1.23,Take Name,take,Rotation Type,Quaternion,Length Units,Millimeters,Coordinate Space,Global",
        "",
        ",Type" + ",Rigid Body" * 8 + ",Marker" * 3,
        ",Name" + ",Rigid Body 1" * 8 + ",Rigid Body 1:Marker1" * 3,
        ",ID" + ",1" * 8 + ",7" * 3,
        "," + ",Rotation" * 4 + ",Position" * 3 + ",Mean Marker Error" + ",Position" * 3,
        "Frame,Time (Seconds),X,Y,Z,W,X,Y,Z,,X,Y,Z",
    ]
    samples = np.column_stack([take.times, take.turns.as_quat(), 1000 * take.positions]).round(9).tolist()
    rows = ([at, *row, 0.2, *(row[5:] if at % 7 else [""] * 3)] for at, row in enumerate(samples))
    return _lines(stem.with_suffix(".csv"), "\n".join(header), rows)


def vicon(stem, take):
    """A force plate's section comes first."""
    header = [
        "Devices",
        "1000",
        ",,Plate - Force,,",
        "Frame,Sub Frame,Fx,Fy,Fz",
        ",,N,N,N",
        "1,0,1,2,3",
        "1,1,1,2,3",
        "",
    ]
    header += ["Objects", f"{1 / take.times[1]:g}", ",,Global Angle (Quaternion) wand:wand,,,,,,"]
    header += ["Frame,Sub Frame,RX,RY,RZ,RW,TX,TY,TZ", ",,,,,,mm,mm,mm"]
    samples = np.column_stack([take.turns.as_quat(), 1000 * take.positions]).round(9).tolist()
    return _lines(stem.with_suffix(".csv"), "\n".join(header), ([at, 0, *row] for at, row in enumerate(samples, 31)))


def _arrays(take):
    return {"time": take.times, "ee_position": take.positions, "ee_quat_xyzw": take.turns.as_quat()}


def npz(stem, take):
    np.savez_compressed(stem.with_suffix(".npz"), **_arrays(take))
    return stem.with_suffix(".npz")


def npy(stem, take):
    fields = ["t", "x", "y", "z", "qx", "qy", "qz", "qw"]
    np.save(stem.with_suffix(".npy"), np.rec.fromarrays([take.times, *take.poses.T], names=fields))
    return stem.with_suffix(".npy")


def matlab(stem, take):
    """A struct, with a column for each sample."""
    from scipy.io import savemat

    savemat(stem.with_suffix(".mat"), {"log": {name: values.T for name, values in _arrays(take).items()}})
    return stem.with_suffix(".mat")


def hdf5(stem, take):
    import h5py

    with h5py.File(stem.with_suffix(".h5"), "w") as file:
        file.update({f"observations/{name}": values for name, values in _arrays(take).items()})
        file.create_dataset("observations/camera", (len(take.times), 480, 640, 3), "u1", chunks=(1, 480, 640, 3))
    return stem.with_suffix(".h5")


def robomimic(stem, *takes):
    import h5py

    with h5py.File(stem.with_suffix(".hdf5"), "w") as file:
        settings = {"env_kwargs": {"control_freq": 1 / takes[0].times[1]}}
        file.create_group("data").attrs["env_args"] = json.dumps(settings)
        file["mask/train"] = np.array([b"demo_0"])
        for at, take in enumerate(takes):
            observed = {"eef_pos": take.positions, "eef_quat": take.turns.as_quat(), "eef_vel_lin": take.positions}
            for name, values in (observed | {"gripper_qpos": take.gripper[:, None]}).items():
                file[f"data/demo_{at}/obs/robot0_{name}"] = values
                file[f"data/demo_{at}/next_obs/robot0_{name}"] = values + 0.1
            file[f"data/demo_{at}/actions"] = file[f"data/demo_{at}/obs/object"] = np.ones((len(take.times), 7))
    return stem.with_suffix(".hdf5")


def json_records(stem, take):
    records = [
        {"stamp": time, "pose": {"position": dict(zip("xyz", pose)), "orientation": dict(zip("xyzw", pose[3:]))}}
        for time, pose in zip(take.times.tolist(), take.poses.tolist())
    ]
    stem.with_suffix(".json").write_text(json.dumps({"operator": "A", "samples": records}))
    return stem.with_suffix(".json")


TEXT_WRITERS = {
    writer.__name__: writer
    for writer in (
        pose_csv,
        joint_csv,
        tum,
        ur_rtde,
        plotjuggler,
        rostopic_joints,
        rostopic_poses,
        rostopic_tf,
        ros2_joints,
        ros2_poses,
        ros2_tf,
        optitrack,
        vicon,
    )
}
WRITERS = {
    **TEXT_WRITERS,
    **{
        f"{storage}_{fill.__name__}": _bag_writer(storage, fill)
        for storage in ("ros1", "sqlite", "mcap")
        for fill in (Bag.joints, Bag.tool, Bag.transforms, Bag.arm_tf)
    },
    "lerobot_v2": lambda stem, take: lerobot(stem, [take], 2),
    "lerobot_v3": lambda stem, take: lerobot(stem, [take], 3),
    **{writer.__name__: writer for writer in (parquet, npz, npy, matlab, hdf5, robomimic, json_records)},
}
