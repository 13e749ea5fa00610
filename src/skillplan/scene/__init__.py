"""Obstacles, and the scene that holds them."""
