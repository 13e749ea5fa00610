"""The command line: one module per command. They reach the library through its lazy names, so help is instant."""

from skillplan.cli.program import main, run

__all__ = ["main", "run"]
