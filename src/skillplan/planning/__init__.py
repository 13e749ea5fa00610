"""From a query to a checked plan: seeds, solves, timing and the verdict."""
