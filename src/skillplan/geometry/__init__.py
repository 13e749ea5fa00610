"""Checked arrays, rigid transforms, splines and convex distances."""
