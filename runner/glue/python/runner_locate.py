"""Says where this interpreter and its packages are, as one line of JSON. It runs outside the sandbox."""

import json
import platform
import site
import sys

OLDEST = (3, 10)

if sys.version_info < OLDEST:
    sys.exit(f"it is Python {platform.python_version()}, and the runner needs {OLDEST[0]}.{OLDEST[1]} or later")
found = {
    "executable": sys.executable,
    "version": platform.python_version(),
    "prefixes": [sys.prefix, sys.base_prefix],
    "module_folders": [folder for folder in sys.path if folder.startswith("/")],
    "user_base": site.getuserbase(),
}
print(json.dumps(found))
