"""Bounds on how fast torques and the tool's speed can change, given bounds on the joints' motion.

The recursion is Newton-Euler's, differentiated once more and with every vector replaced by a bound on its length.
"""

from skillplan.geometry.arrays import Floats, Records
from skillplan.geometry.vectors import load, norm
from skillplan.jit import subroutine
from skillplan.robot.dynamics import GRAVITY
from skillplan.robot.kinematics import PRISMATIC, REVOLUTE

# The columns of a table with a row for each frame. First its distance from its parent, the stroke that adds to that,
# and its mass, the distance to its centre and its greatest moment of inertia.
_LENGTH, STROKE, _MASS, _LEVER, _INERTIA = range(5)
# Then its angular velocity, acceleration and jerk, its origin's acceleration and jerk, and the load on its joint.
_OMEGA, _ALPHA, _ALPHA_RATE, _ACCELERATION, _JERK, _FORCE, _FORCE_RATE, _MOMENT, _MOMENT_RATE, COLUMNS = range(5, 15)


@subroutine
def measure_links(joints: Records, bodies: Records, loads: Floats, bounds: Floats) -> None:
    """Fill in the columns that do not change. All loads count as held throughout."""
    for row in range(len(joints)):
        for column in range(COLUMNS):
            bounds[row, column] = 0.0
        body = bodies[row]
        bounds[row, _LENGTH], bounds[row, _MASS] = norm(load(joints[row].origin[3])), body.mass
        bounds[row, _LEVER] = norm(load(body.centre))
        for axis in range(3):
            total = abs(body.tensor[axis, 0]) + abs(body.tensor[axis, 1]) + abs(body.tensor[axis, 2])
            bounds[row, _INERTIA] = max(bounds[row, _INERTIA], total)
    for held in range(len(loads)):
        bounds[-1, _MASS] += loads[held, 2]
        bounds[-1, _LEVER] = max(bounds[-1, _LEVER], norm((loads[held, 3], loads[held, 4], loads[held, 5])))


@subroutine
def bound_rates(joints: Records, peaks: Floats, bounds: Floats, torque_rates: Floats) -> float:
    """From the joints' peak velocities, accelerations and jerks (3, dofs) to the torques' rates.

    Returns a bound on the tool's acceleration.
    """
    for row in range(1, len(joints)):
        joint, own, parent = joints[row], bounds[row], bounds[joints[row].parent]
        gear, length = abs(joint.multiplier), own[_LENGTH] + own[STROKE]
        v, a, j = gear * peaks[0, joint.dof], gear * peaks[1, joint.dof], gear * peaks[2, joint.dof]
        omega, alpha, alpha_rate = parent[_OMEGA], parent[_ALPHA], parent[_ALPHA_RATE]
        second, third = _per_metre(omega, alpha, alpha_rate)
        acceleration, jerk = parent[_ACCELERATION] + length * second, parent[_JERK] + length * third
        if joint.kind == REVOLUTE:
            omega, alpha, alpha_rate = omega + v, alpha + a + omega * v, alpha_rate + j + 2 * omega * a + second * v
        else:
            acceleration, jerk = acceleration + a + 2 * omega * v, jerk + j + 3 * (omega * a + second * v)
        own[_OMEGA], own[_ALPHA], own[_ALPHA_RATE], own[_ACCELERATION], own[_JERK] = (
            omega,
            alpha,
            alpha_rate,
            acceleration,
            jerk,
        )
        second, third = _per_metre(omega, alpha, alpha_rate)
        force = own[_MASS] * (GRAVITY + acceleration + own[_LEVER] * second)
        force_rate = own[_MASS] * (jerk + own[_LEVER] * third)
        own[_FORCE], own[_FORCE_RATE] = force, force_rate
        own[_MOMENT] = own[_INERTIA] * second + own[_LEVER] * force
        own[_MOMENT_RATE] = own[_INERTIA] * third + own[_LEVER] * (force_rate + omega * force)
    for dof in range(len(torque_rates)):
        torque_rates[dof] = 0.0
    for row in range(len(joints) - 1, 0, -1):
        joint, own, parent = joints[row], bounds[row], bounds[joints[row].parent]
        gear, length, omega = abs(joint.multiplier), own[_LENGTH] + own[STROKE], parent[_OMEGA]
        lengthening = omega * length
        if joint.kind == PRISMATIC:
            torque_rates[joint.dof] += gear * (own[_FORCE_RATE] + omega * own[_FORCE])
            lengthening += gear * peaks[0, joint.dof]
        else:
            torque_rates[joint.dof] += gear * (own[_MOMENT_RATE] + omega * own[_MOMENT])
        parent[_FORCE] += own[_FORCE]
        parent[_FORCE_RATE] += own[_FORCE_RATE]
        parent[_MOMENT] += own[_MOMENT] + length * own[_FORCE]
        parent[_MOMENT_RATE] += own[_MOMENT_RATE] + length * own[_FORCE_RATE] + lengthening * own[_FORCE]
    return float(bounds[-1, _ACCELERATION])


@subroutine
def _per_metre(omega: float, alpha: float, alpha_rate: float) -> tuple[float, float]:
    """The second and third derivatives of a unit vector that is fixed in a turning frame."""
    return alpha + omega * omega, alpha_rate + omega * (3 * alpha + omega * omega)
