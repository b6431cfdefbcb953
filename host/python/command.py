#!/usr/bin/env python3
"""A wheel's `ferry` command. The program is inside the package, beside the files that it needs."""

import importlib.util
import os
import sys

# Importing the package would load NumPy, which takes longer than most commands do.
package = importlib.util.find_spec("ferry")
if package is None or package.origin is None:
    sys.exit(f"ferry: the package is not installed for {sys.executable}")
os.execv(os.path.join(os.path.dirname(package.origin), "bin/ferry"), ["ferry", *sys.argv[1:]])
