"""Users' files as tidy frames.

`grid` turns a file into cells, a layout from `layouts` says which cell plays which role, `table`
stacks them, `parsing` makes them values, and the kind's module (`prices`, `scores`, ...) finishes.
Scores and fundamentals share `panel_layouts`, and the finishing in `panels`.
"""

from esg_platform.sources.files.reader import read
from esg_platform.sources.files.spec import Reading, ReadOptions

__all__ = ["ReadOptions", "Reading", "read"]
