"""Runs pip as `python -m pip` would, but imports nothing from the current folder, which may be a student's.

Python's own option for that, -I, would also hide a pip that was installed with --user.
"""

import sys


def main() -> None:
    # Under -c, the first entry is the current folder.
    del sys.path[0]
    import importlib.util
    import runpy

    if importlib.util.find_spec("pip") is None:
        sys.exit(f"{sys.executable} has no pip")
    runpy.run_module("pip", run_name="__main__", alter_sys=True)


main()
