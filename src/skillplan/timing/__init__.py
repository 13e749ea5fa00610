"""From a path to a motion that a controller accepts: local retiming, and the check of every limit."""
