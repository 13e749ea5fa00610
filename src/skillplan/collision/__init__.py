"""Distances from a robot to a scene and to itself, at one configuration or along a curve."""
