"""The unknown path, the banded least squares that moves it, and the protocol of users' factors."""

from skillplan.inference.chain import Chain, Factor, Residuals
from skillplan.inference.custom import jacobian_error

__all__ = ["Chain", "Factor", "Residuals", "jacobian_error"]
