import os
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import skillplan as sp
from skillplan import demo
from skillplan.planning import parcels


class Broken:
    def linearize(self, chain):
        raise ZeroDivisionError("in a user's factor")


class Unsendable(Broken):
    def __init__(self):
        self.lock = threading.Lock()


@pytest.fixture(params=["processes", "threads", "dask"])
def executor(request):
    if request.param == "processes":
        yield None
    elif request.param == "threads":
        with ThreadPoolExecutor(2) as pool:
            yield pool
    else:
        distributed = pytest.importorskip("distributed")
        options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
        with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
            yield client.get_executor()


def test_a_batch_equals_single_calls_and_survives_bad_queries(box_skill, jaco, plan, executor):
    starts, scene = demo.starts(), demo.scene(obstacle=False)
    queries = [sp.Query(jaco, starts[i % 3] + 0.002 * i, scene, skill=box_skill) for i in range(20)]
    queries[3] = sp.Query(jaco, [1, 2], skill=box_skill)
    queries[7] = sp.Query(jaco, starts[0], skill=box_skill, factors=[Broken()])
    queries[8] = sp.Query(jaco, starts[0], skill=box_skill, factors=[Unsendable()])
    queries[9] = sp.Query(jaco, starts[0], goal=starts[1])
    reports = []
    plans = sp.plan_batch(queries, executor, progress=lambda *report: reports.append(report))

    assert [i for i, plan in enumerate(plans) if not plan.ok] == [3, 7, 8]
    assert "needs 6 values" in plans[3].reason and "in a user's factor" in plans[7].reason
    assert all(plan.query is query for plan, query in zip(plans, queries))
    assert len(reports) > 1 and reports == sorted(reports) and reports[-1] == (20, 20)
    single = sp.reproduce(box_skill, jaco, queries[12].start, scene)
    np.testing.assert_allclose(plans[12].trajectory.positions, single.trajectory.positions, atol=1e-9)
    assert sp.replan(plans[12], 1.0).ok


class Fatal:
    def linearize(self, chain):
        os._exit(1)


def test_a_worker_that_dies_takes_no_other_query_with_it(box_skill, jaco, start):
    queries = [sp.Query(jaco, start, skill=box_skill, factors=[Fatal()] * (i == 2)) for i in range(12)]
    assert [plan.ok for plan in sp.plan_batch(queries)] == [i != 2 for i in range(12)]


def test_an_empty_batch():
    assert sp.plan_batch([]) == []


class Metered(ThreadPoolExecutor):
    """Counts the bytes that travel. With `forgetful`, each chunk meets a worker that has seen no scene."""

    def __init__(self, forgetful=False):
        super().__init__(1)
        self.forgetful, self.bytes = forgetful, 0

    def submit(self, function, *arguments):
        def work():
            if self.forgetful:
                parcels._scenery_shelf.cache_clear()
            result = function(*arguments)
            self.bytes += len(pickle.dumps((arguments, result)))
            return result

        return super().submit(work)


@pytest.fixture
def cloud(monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    return sp.PointCloud(np.random.default_rng(0).uniform((0, 0.7, 0), (0.2, 0.71, 0.2), (400_000, 3)))


@pytest.mark.parametrize("one_scene", [True, False])
def test_a_large_cloud_does_not_travel_with_every_chunk(jaco, start, cloud, one_scene):
    scenes = [sp.Scene([cloud])] * 14 if one_scene else [sp.Scene([cloud]) for _ in range(14)]
    with Metered() as executor:
        plans = sp.plan_batch([sp.Query(jaco, start, scene, goal=start + 0.1) for scene in scenes], executor)
    assert all(plan.ok and plan.scene is scene for plan, scene in zip(plans, scenes))
    assert executor.bytes < 2.5 * cloud.points.nbytes


def test_a_worker_that_lacks_the_scene_is_sent_it(jaco, start, cloud):
    scene = sp.Scene([cloud, sp.Sphere(0.05, pose=jaco.tool_pose(start), name="ball")])
    with Metered(forgetful=True) as executor:
        plans = sp.plan_batch([sp.Query(jaco, start, scene, goal=start + 0.1)] * 14, executor)
    assert [plan.failure.obstacle for plan in plans] == ["ball"] * 14


def test_many_scenes_do_not_push_the_robot_out_of_a_worker(jaco, start):
    scenes = [sp.Scene([sp.Sphere(0.01, pose=sp.Pose((2, 0, i / 20)))]) for i in range(40)]
    parcels._model_shelf.cache_clear()
    with Metered() as executor:
        queries = [sp.Query(jaco, start, scene, goal=start + 0.1) for scene in scenes for _ in range(2)]
        assert all(sp.plan_batch(queries, executor))
    assert parcels._model_shelf.cache_info().misses == 1
