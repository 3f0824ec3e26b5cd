"""Says what is wrong with a source, without running it: `runner_survey.py FILE FUNCTION`. Prints one line of JSON."""

from __future__ import annotations

import ast
import json
import sys
import traceback
import warnings
from pathlib import Path


def mentions(node: ast.AST, name: str) -> bool:
    """Whether this could bind `name`. Running the file settles the doubtful cases."""
    if isinstance(node, ast.alias):
        return (node.asname or node.name) in (name, "*")
    if isinstance(node, ast.Name):
        return node.id == name and isinstance(node.ctx, ast.Store)
    if isinstance(node, ast.Constant):
        return node.value == name
    return isinstance(node, (ast.FunctionDef, ast.ClassDef)) and node.name == name


def survey(file: str, function: str) -> dict[str, object]:
    source = Path(file).read_bytes()
    try:
        compile(source, file, "exec", dont_inherit=True)
        tree = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        log = "".join(traceback.format_exception_only(type(error), error))
        message, line = getattr(error, "msg", str(error)), getattr(error, "lineno", None)
        return {"Invalid": {"message": message, "line": line or None, "log": log[-2000:]}}
    if any(mentions(node, function) for node in ast.walk(tree)):
        return {"Valid": None}
    return {"Lacking": [node.name for node in tree.body if isinstance(node, ast.FunctionDef)][:50]}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(json.dumps(survey(*sys.argv[1:])))
