"""Delete the artifacts that a plan does not use: tidy.py SNAPSHOT"""

import sys
from pathlib import Path

from outdomain.plan.snapshot import tidy

print(*tidy(Path(sys.argv[1])), sep="\n")
