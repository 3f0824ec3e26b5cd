"""Says what is wrong with a source, without running it: `runner_survey.py FILE FUNCTION`.

It prints one line of JSON: the source is `Valid`, or `Invalid` Python, or `Lacking` the function.
"""

from __future__ import annotations

import ast
import json
import sys
import traceback
import warnings
from pathlib import Path

MAX_LOG_LENGTH = 2000
MAX_FUNCTIONS_LISTED = 50


def may_bind(node: ast.AST, name: str) -> bool:
    """Whether `node` could give `name` a value. Running the file settles the doubtful cases."""
    if isinstance(node, ast.alias):
        return (node.asname or node.name) in (name, "*")
    if isinstance(node, ast.Name):
        return node.id == name and isinstance(node.ctx, ast.Store)
    if isinstance(node, ast.Constant):
        # As in `globals()["name"] = ...`.
        return node.value == name
    return isinstance(node, (ast.FunctionDef, ast.ClassDef)) and node.name == name


def describe_invalid(error: Exception) -> dict[str, object]:
    """What Python says of a source that it cannot compile. Only a `SyntaxError` has a message and a line."""
    log = "".join(traceback.format_exception_only(type(error), error))
    return {
        "message": getattr(error, "msg", str(error)),
        "line": getattr(error, "lineno", None) or None,
        "log": log[-MAX_LOG_LENGTH:],
    }


def survey(file: str, function: str) -> dict[str, object]:
    source = Path(file).read_bytes()
    try:
        # Parsing alone would accept some errors, such as a `return` outside a function.
        compile(source, file, "exec", dont_inherit=True)
        tree = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        return {"Invalid": describe_invalid(error)}

    if any(may_bind(node, function) for node in ast.walk(tree)):
        return {"Valid": None}
    defined = [node.name for node in tree.body if isinstance(node, ast.FunctionDef)]
    return {"Lacking": defined[:MAX_FUNCTIONS_LISTED]}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(json.dumps(survey(file=sys.argv[1], function=sys.argv[2])))
