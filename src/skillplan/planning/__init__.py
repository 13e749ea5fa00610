"""From a query to a checked plan: stages, an initial guess, the solve, retiming and the verdict."""
