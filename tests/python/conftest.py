"""Makes the package in the build folder importable, here and in child processes."""

import os
import sys

from support.command import BUILD

sys.path.insert(0, str(BUILD / "python"))
os.environ["PYTHONPATH"] = str(BUILD / "python")
