import os
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import skillplan as sp
from skillplan import demo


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
