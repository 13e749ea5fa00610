"""Demonstrations, and the Gaussian-process skill learned from them."""
