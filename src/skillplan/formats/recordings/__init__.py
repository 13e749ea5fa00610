"""From the files that robots record to demonstrations.

One reader per format fills a `Recording` of named signals; `assembly` turns any recording into a demonstration.
"""

from skillplan.formats.recordings.loading import load_demonstrations
from skillplan.formats.recordings.summary import describe_recordings

__all__ = ["describe_recordings", "load_demonstrations"]
