"""Users' factors, checked before compiled code indexes with what they return."""

import numpy as np

from skillplan.errors import SkillplanError
from skillplan.geometry.arrays import checked_array
from skillplan.inference.chain import Chain, Factor, Residuals


class CheckedFactor:
    def __init__(self, factor: Factor) -> None:
        self._factor, self._name = factor, type(factor).__name__
        if not callable(getattr(factor, "linearize", None)):
            raise SkillplanError(f"A factor needs a method linearize(chain), which {self._name} lacks.")

    def linearize(self, chain: Chain) -> Residuals:
        residuals = self._factor.linearize(chain)
        if not isinstance(residuals, Residuals):
            raise SkillplanError(f"{self._name}.linearize must return Residuals, not {type(residuals).__name__}.")
        values = checked_array(residuals.values, f"{self._name}'s values", (None,))
        jacobian = checked_array(residuals.jacobian, f"{self._name}'s Jacobian", (len(values), 4 * chain.dofs))
        segments = checked_array(residuals.segments, f"{self._name}'s segments", values.shape).astype(np.int64)
        if ((segments < 0) | (segments >= len(chain.times) - 1)).any():
            raise SkillplanError(f"{self._name}'s segments must lie between 0 and {len(chain.times) - 2}.")
        return Residuals(segments, values, jacobian, bool(residuals.one_sided))


def jacobian_error(factor: Factor, chain: Chain) -> float:
    """The largest gap between a factor's Jacobian and central differences, over its largest entry.

    Below 1e-5 means that the Jacobian is right. The factor must return the same rows for nearby chains.
    """
    step, checked = 1e-6, CheckedFactor(factor)
    segments, values, jacobian, _ = checked.linearize(chain)
    claimed, measured = np.zeros((2, len(values), chain.states.size))
    columns = segments[:, None] * 2 * chain.dofs + np.arange(4 * chain.dofs)
    np.put_along_axis(claimed, columns, jacobian, axis=1)
    for column, nudge in enumerate(np.eye(chain.states.size).reshape(-1, *chain.states.shape) * step):
        above, below = (checked.linearize(chain.with_states(chain.states + sign * nudge)).values for sign in (1, -1))
        if not above.shape == below.shape == values.shape:
            raise SkillplanError("The factor's rows change between nearby chains, so differences cannot check them.")
        measured[:, column] = (above - below) / (2 * step)
    return float(np.abs(claimed - measured).max(initial=0.0) / max(np.abs(measured).max(initial=0.0), 1e-12))
