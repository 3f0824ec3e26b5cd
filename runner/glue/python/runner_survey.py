"""Says what is wrong with a source, without running it: `runner_survey.py FILE CALL ADAPTER [STAFF_FILE...]`.

It prints one line of JSON, which is a `SyntaxCheck` in Rust. CALL is how the runner calls the entry point, as in
`solve(0, 0)`. ADAPTER is empty if FILE itself must define that.
"""

from __future__ import annotations

import ast
import json
import sys
import traceback
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

MAX_LOG_LENGTH = 2000
MAX_HEAD_LENGTH = 500
MAX_FUNCTIONS_LISTED = 50


class Use(NamedTuple):
    """A name that a module must have."""

    name: str
    # A call of it that must be possible, if one is known.
    call: ast.Call | None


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


def parse(file: str) -> ast.Module:
    source = Path(file).read_bytes()
    # Parsing alone would accept some errors, such as a `return` outside a function.
    compile(source, file, "exec", dont_inherit=True)
    return ast.parse(source)


def unconditional_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """`node` and all below it, but for what may be guarded against a name's absence."""
    if not isinstance(node, (ast.Try, ast.If, ast.IfExp, ast.BoolOp)):
        yield node
        for child in ast.iter_child_nodes(node):
            yield from unconditional_nodes(child)


def uses_of(module: str, adapter: ast.Module) -> list[Use]:
    """What `adapter` takes from the student's `module`, and how it calls that."""
    nodes = list(unconditional_nodes(adapter))
    # The name in the student's module that each expression of the adapter's stands for.
    names: dict[str, str] = {}
    aliases: set[str] = set()
    for node in nodes:
        if isinstance(node, ast.ImportFrom) and node.module == module:
            names.update({alias.asname or alias.name: alias.name for alias in node.names if alias.name != "*"})
        elif isinstance(node, ast.Import):
            aliases.update(alias.asname or module for alias in node.names if alias.name == module)

    attributes = [node for node in nodes if isinstance(node, ast.Attribute) and ast.unparse(node.value) in aliases]
    # The adapter may set some of the module's names itself.
    assigned = {node.attr for node in attributes if isinstance(node.ctx, ast.Store)}
    for node in attributes:
        if node.attr not in assigned and not node.attr.startswith("__"):
            names[ast.unparse(node)] = node.attr

    calls = [node for node in nodes if isinstance(node, ast.Call) and ast.unparse(node.func) in names]
    return [Use(names[ast.unparse(call.func)], call) for call in calls] + [Use(name, None) for name in names.values()]


def refusing_definition(tree: ast.Module, name: str, call: ast.Call) -> str | None:
    """The head of the function `name`, if it surely does not take as many arguments as `call` passes."""
    bindings = [node for node in ast.walk(tree) if may_bind(node, name)]
    function = bindings[0]
    if len(bindings) > 1 or function not in tree.body or not isinstance(function, ast.FunctionDef):
        return None
    if function.decorator_list or call.keywords or any(isinstance(each, ast.Starred) for each in call.args):
        return None
    parameters = function.args
    most = len(parameters.posonlyargs + parameters.args)
    fewest = most - len(parameters.defaults)
    if fewest <= len(call.args) and (parameters.vararg or len(call.args) <= most):
        return None
    return f"def {name}({ast.unparse(parameters)})"[:MAX_HEAD_LENGTH]


def check_use(tree: ast.Module, use: Use) -> dict[str, object] | None:
    """How a module fails a use that is made of it, if it does."""
    wanted = {"name": use.name, "call": ast.unparse(use.call) if use.call else None}
    if not any(may_bind(node, use.name) for node in ast.walk(tree)):
        defined = [node.name for node in tree.body if isinstance(node, (ast.FunctionDef, ast.ClassDef))]
        return {"Lacking": {**wanted, "defined": defined[:MAX_FUNCTIONS_LISTED]}}
    if use.call and (found := refusing_definition(tree, use.name, use.call)):
        return {"OtherParameters": {**wanted, "found": found}}
    return None


def survey(file: str, call: str, adapter: str, staff_files: list[str]) -> dict[str, object]:
    trees: dict[str, ast.Module] = {}
    for each in [*staff_files, file]:
        try:
            trees[each] = parse(each)
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            return {"Invalid": {"file": each, **describe_invalid(error)}}

    entry_call = ast.parse(call, mode="eval").body
    assert isinstance(entry_call, ast.Call)
    function = ast.unparse(entry_call.func)
    if not adapter:
        # The worker checks this function's parameters, once it has the function itself.
        uses = [Use(function, None)]
    elif check_use(trees[adapter], Use(function, entry_call)):
        return {"AdapterLacksFunction": None}
    else:
        uses = uses_of(Path(file).stem, trees[adapter])

    for use in uses:
        if fault := check_use(trees[file], use):
            return fault
    return {"Valid": None}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(json.dumps(survey(file=sys.argv[1], call=sys.argv[2], adapter=sys.argv[3], staff_files=sys.argv[4:])))
