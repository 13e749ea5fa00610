"""A chain of joint states, the factor protocol and the MAP solver."""

from skillplan.inference.chain import Chain, Factor, Residuals
from skillplan.inference.custom import jacobian_error

__all__ = ["Chain", "Factor", "Residuals", "jacobian_error"]
