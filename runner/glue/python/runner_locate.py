"""Says where this interpreter and its packages are, as one line of JSON.

It runs outside the sandbox, since its answer decides what the sandbox may read. An interpreter that is too old must
still be able to parse it.
"""

import json
import platform
import site
import sys

OLDEST_VERSION = (3, 10)


def main() -> None:
    version = platform.python_version()
    if sys.version_info < OLDEST_VERSION:
        major, minor = OLDEST_VERSION
        sys.exit(f"it is Python {version}, and the runner needs {major}.{minor} or later")

    interpreter = {
        "executable": sys.executable,
        "version": version,
        "prefixes": [sys.prefix, sys.base_prefix],
        "module_folders": [folder for folder in sys.path if folder.startswith("/")],
        "user_base": site.getuserbase(),
    }
    print(json.dumps(interpreter))


if __name__ == "__main__":
    main()
