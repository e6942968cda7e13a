"""The files in which a finished cell is saved."""

import gzip
import hashlib
from pathlib import Path
from typing import Any

import pandas as pd

from recsys.atomic import replacing
from recsys.resources import is_checkout, results_dir

TEXT_COLUMNS = ["cell", "settings", "data_checksum", "code_version", "per_user_checksum"]
OWN_COLUMNS = [*TEXT_COLUMNS, "seed", "seconds"]


def output_dir() -> Path:
    """Where new results go: the checkout's `data/results`, or that under the current folder."""
    return results_dir() if is_checkout() else Path.cwd() / "data" / "results"


def variant_name(profile: str, abstracts: bool) -> str:
    """The subfolder that keeps a variant's results apart; empty for the standard tables."""
    if abstracts:
        return f"{profile}-abstracts"
    return "" if profile == "standard" else profile


def per_user_file(path: Path) -> Path:
    """The file of per-user values beside a cell's CSV file."""
    return path.with_suffix(".users.csv.gz")


def per_user_checksum(path: Path) -> str:
    """A digest of the per-user file beside a cell's CSV file; empty if there is none."""
    file = per_user_file(path)
    return hashlib.sha256(file.read_bytes()).hexdigest()[:16] if file.exists() else ""


def write_cell(
    path: Path, rows: pd.DataFrame, per_user: pd.DataFrame | None, provenance: dict[str, Any]
) -> None:
    """Save a cell. The CSV file appears last and whole, and vouches for the per-user file."""
    if rows.empty:
        raise ValueError("The cell returned no rows.")
    if taken := [column for column in rows.columns if column in OWN_COLUMNS]:
        raise ValueError(f"The runner writes the columns {taken} itself; rename the measurements.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as draft:
        if per_user is not None:
            text = per_user.to_csv(index_label="user", float_format="%.5g", lineterminator="\n")
            per_user_file(draft).write_bytes(gzip.compress(text.encode(), mtime=0))
        rows = rows.assign(cell=path.stem, **provenance, per_user_checksum=per_user_checksum(draft))
        rows.to_csv(draft, index=False, lineterminator="\n")
        if per_user is None:
            per_user_file(path).unlink(missing_ok=True)
        else:
            per_user_file(draft).replace(per_user_file(path))


def read_cell(path: Path) -> pd.DataFrame:
    """A saved cell's rows, with the provenance columns."""
    try:
        rows = pd.read_csv(
            path,
            dtype=dict.fromkeys(TEXT_COLUMNS, str),
            keep_default_na=False,
            na_values=[""],
        )
    except ValueError as error:
        raise ValueError(f"{path} is not a saved cell: {error}") from error
    if rows.empty or not set(OWN_COLUMNS) <= set(rows.columns) or rows["seconds"].isna().any():
        raise ValueError(f"{path} is not a saved cell: it lacks rows or provenance.")
    return rows.fillna(dict.fromkeys(TEXT_COLUMNS, ""))
