"""Users' files as tidy frames.

`grid` turns a file into cells, a layout from `layouts` says which cell plays which role, `table`
stacks and parses them, and the kind's own module (`prices`, `macro`) has the last word.
"""

from esg_platform.sources.files.reader import KINDS, read
from esg_platform.sources.files.spec import Reading, ReadOptions

__all__ = ["KINDS", "ReadOptions", "Reading", "read"]
