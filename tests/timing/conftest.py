from functools import cache

import pytest

QUICK = 'acceleration="15" jerk="7500"'
KINDS = {
    "quick": {"limit": QUICK},
    "assumed": {},
    "low jerk": {"limit": 'acceleration="15" jerk="60"'},
    "weak": {"limit": QUICK, "effort": (12, 34, 11, 1)},
    "slow tool": {"limit": QUICK, "max_tool_speed": 0.8},
    "near stops": {
        "limit": QUICK,
        "more": '<position_based_velocity_limits deceleration_limit="0.9" velocity_offset="0.2"/>',
    },
}


@pytest.fixture(scope="session")
def arms(tmp_path_factory):
    """A kind of limit that binds -> Arm"""
    from timed_paths import Arm

    return cache(lambda kind: Arm(tmp_path_factory.mktemp("arm"), **KINDS[kind]))


@pytest.fixture(params=KINDS)
def arm(request, arms):
    return arms(request.param)
