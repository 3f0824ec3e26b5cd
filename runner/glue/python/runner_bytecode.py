"""Compiles the modules under a folder that have no current bytecode: `runner_bytecode.py FOLDER`."""

import compileall
import re
import sys

# Packages' own tests are a third of their modules, and no submission imports them.
TESTS = re.compile(r"/lib/python[0-9.]+/(.*/)?tests?/")

# A few files are templates, or are for another Python, and do not compile. That is no failure of the install: each is
# named in the log, and Python compiles whatever has no bytecode when it is imported.
compileall.compile_dir(sys.argv[1], rx=TESTS, quiet=1, workers=0)
