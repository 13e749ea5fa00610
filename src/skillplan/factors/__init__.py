"""The terms of the posterior, one to a file."""
