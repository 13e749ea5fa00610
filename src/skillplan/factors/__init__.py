"""The terms of the posterior, one to a file, and the compiled solve that adds them up."""
