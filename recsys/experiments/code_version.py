"""A digest of the code behind a result, which ignores prose, layout and unrelated modules."""

import ast
import hashlib
import importlib.util
import inspect
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import recsys

# These move bytes or keep the books, and cannot change a number.
PLUMBING = {
    "recsys.data.downloads",
    "recsys.data.reading",
    "recsys.experiments.cells",
    "recsys.storage",
}


def code_version(function: Callable, modules: Iterable[str] = ()) -> str:
    """Hash a top-level function and the code that it can reach.

    That is the definitions in its own file that it uses, the modules that those use, the given
    `modules`, and everything that any of these import from `recsys` or the function's package.
    `PLUMBING` is left out, with whatever is reached only through it.
    Sources are read once in a process, as imports are.
    """
    if not inspect.isfunction(function) or not function.__qualname__.isidentifier():
        raise TypeError(f"A cell needs a function defined at the top of a module, not {function}.")
    return _code_version(function.__module__, function.__name__, tuple(modules))


@cache
def _code_version(home: str, function: str, modules: tuple[str, ...]) -> str:
    statements = _statements_used(_parse(home), function)
    packages = {"recsys", home.partition(".")[0]}
    code = {f"{home}:{function}": canonical(statements)}
    waiting = [*modules, *_imports(statements, home, packages)]
    while waiting:
        module = waiting.pop()
        if module not in code and module not in PLUMBING:
            code[module] = _canonical_module(module)
            waiting += _imports(_parse(module).body, module, packages)
    return hashlib.sha256(ascii(sorted(code.items())).encode()).hexdigest()[:16]


def canonical(node: Any) -> str:
    """Write a syntax tree without docstrings, and, unlike `ast.dump`, alike on every Python."""
    if isinstance(node, list):
        return f"[{','.join(canonical(child) for child in node if not _is_docstring(child))}]"
    if not isinstance(node, ast.AST):
        return ascii(node)
    fields = dict(ast.iter_fields(node))
    if isinstance(node, ast.JoinedStr):
        # Some versions pad an f-string with empty pieces.
        fields["values"] = [part for part in node.values if getattr(part, "value", None) != ""]
    # New versions add fields, which are empty in code that older versions can run.
    filled = (f"{name}={canonical(v)}" for name, v in sorted(fields.items()) if v not in (None, []))
    return f"{type(node).__name__}({','.join(filled)})"


def _is_docstring(node: Any) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


@cache
def _canonical_module(module: str) -> str:
    return canonical(_parse(module))


@cache
def _source_file(module: str) -> Path | None:
    """Where a module's source is, found without importing it."""
    package, *parts = module.split(".")
    spec = importlib.util.find_spec(package)
    if spec is None:
        return None
    if spec.submodule_search_locations is None:
        return Path(spec.origin) if spec.origin and not parts else None
    for folder in spec.submodule_search_locations:
        path = Path(folder, *parts)
        for file in (path / "__init__.py", path.with_suffix(".py")):
            if file.is_file():
                return file
    return None


@cache
def _parse(module: str) -> ast.Module:
    file = _source_file(module)
    if file is None:
        raise ValueError(f"A cell depends on the module {module!r}, whose source was not found.")
    return ast.parse(file.read_bytes())


def _statements_used(tree: ast.Module, function: str) -> list[ast.stmt]:
    """The function, and the top-level statements behind the names that it uses, in file order."""
    statements = [single for statement in tree.body for single in _one_import_each(statement)]
    names, n_names = {function}, 0
    while len(names) > n_names:
        n_names = len(names)
        used = [statement for statement in statements if names & _names_set(statement)]
        names |= _names_in(used)
    return used


def _one_import_each(statement: ast.stmt) -> list[ast.stmt]:
    if isinstance(statement, ast.ImportFrom):
        return [ast.ImportFrom(statement.module, [a], statement.level) for a in statement.names]
    return [statement]


def _names_in(trees: Iterable[ast.AST]) -> set[str]:
    return {node.id for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Name)}


def _names_set(statement: ast.stmt) -> set[str]:
    """The names that a top-level statement may define or change."""
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return {statement.name}
    if isinstance(statement, ast.Assign):
        return _names_in(statement.targets)
    if isinstance(statement, ast.AnnAssign | ast.AugAssign):
        return _names_in([statement.target])
    aliases = [node for node in ast.walk(statement) if isinstance(node, ast.alias)]
    return _names_in([statement]) | {a.asname or a.name.partition(".")[0] for a in aliases}


def _imports(statements: list[ast.stmt], module: str, packages: set[str]) -> Iterator[str]:
    """The modules of these packages that the statements import, also inside functions."""
    for dotted in _imported_names(statements, module):
        if dotted.partition(".")[0] not in packages or dotted == "recsys":
            continue
        parent, _, name = dotted.rpartition(".")
        if _source_file(dotted):
            yield dotted
        elif parent != "recsys":
            yield parent
        # The top package only lists names to load on first use: follow the one that is used.
        elif home := inspect.getmodule(getattr(recsys, name)):
            yield home.__name__


def _imported_names(statements: list[ast.stmt], module: str) -> Iterator[str]:
    file = _source_file(module)
    package = module if file and file.stem == "__init__" else module.rpartition(".")[0]
    for node in (node for statement in statements for node in ast.walk(statement)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{source}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Attribute) and getattr(node.value, "id", None) == "recsys":
            yield f"recsys.{node.attr}"
