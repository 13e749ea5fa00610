"""A chain of joint states, the factor protocol and the MAP solver."""
