"""Where the chapters, the book's pages and the result tables are.

A wheel carries them inside the package, under ``bundled/``. A checkout has them beside it.
"""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
_BUNDLED = _PACKAGE / "bundled"
_ROOT = _BUNDLED if _BUNDLED.is_dir() else _PACKAGE.parent


def is_checkout() -> bool:
    """Whether the files belong to a checkout, and so may be rewritten, or to an installed wheel."""
    return _ROOT != _BUNDLED


def package_dir() -> Path:
    """The folder of the package's own source."""
    return _PACKAGE


def notebooks_dir() -> Path:
    """The folder of the chapters, with their committed outputs."""
    return _ROOT / "notebooks"


def book_dir() -> Path:
    """The folder of the book's configuration, front matter and reference pages."""
    return _ROOT / "book"


def results_dir() -> Path:
    """The folder of the measured tables that the chapters read."""
    return _ROOT / "data" / "results"
