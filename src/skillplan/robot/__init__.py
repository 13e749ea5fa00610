"""A serial arm: its kinematics, limits and collision model."""
