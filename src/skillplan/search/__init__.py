"""Initial guesses: inverse kinematics on every branch, and sampled ways through the obstacles."""
