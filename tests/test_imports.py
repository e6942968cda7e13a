"""Imports run one way: from the command line down to data and kernels."""

import ast
from pathlib import Path

import recsys

PACKAGE = Path(recsys.__file__).parent
# A part of the package may import itself and the parts on later lines.
LAYERS = [
    ["cli"],
    ["commands"],
    ["book"],
    ["own_data"],
    ["experiments"],
    ["loading", "plots", "show"],
    ["__init__"],
    ["evaluation", "online"],
    ["bandits", "models"],
    ["data", "kernels"],
    ["metrics", "parallel", "storage"],
    ["atomic", "escaping", "resources"],
]
DEPTH = {part: depth for depth, layer in enumerate(LAYERS) for part in layer}


def parts_imported(source):
    """The parts that the source imports, also inside functions. `recsys` itself is `__init__`."""
    names = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, "Imports must be absolute."
            names += [f"{node.module}.{alias.name}" for alias in node.names]
    paths = [f"{name}.__init__".split(".") for name in names]
    return {part if part in DEPTH else "__init__" for top, part, *_ in paths if top == "recsys"}


def test_every_form_of_import_is_seen():
    source = (
        "import numpy, recsys.data.ids\n"
        "from recsys import plots, WMF\n"
        "def later():\n    from recsys.models.wmf import fold_in\n"
    )
    assert parts_imported(source) == {"data", "plots", "__init__", "models"}


def test_imports_run_one_way():
    backwards = []
    for file in PACKAGE.rglob("*.py"):
        path = file.relative_to(PACKAGE)
        own = path.parts[0].removesuffix(".py")
        assert own in DEPTH, f"Give {own} a place in LAYERS."
        backwards += [
            f"{path} imports {part}"
            for part in parts_imported(file.read_bytes()) - {own}
            if DEPTH[part] <= DEPTH[own]
        ]
    assert backwards == []
