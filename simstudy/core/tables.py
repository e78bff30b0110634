"""The one reader of users' files: Parquet, and CSV as R, Stata and spreadsheets save it."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from os import PathLike
from pathlib import Path

import polars as pl
import polars.selectors as cs

from simstudy.core.cells import NUMBER, typed
from simstudy.core.errors import DataError, UsageError

_SEPARATORS = "\t;|,"  # the comma last, since decimal commas can pass for separators
_PREVIEW_ROWS = 200
_BATCH_ROWS = 2000
_TOTAL = re.compile(r"(grand )?totals?:?", re.IGNORECASE)


def read_table(path: str | PathLike[str]) -> pl.DataFrame:
    """A file's columns as integers, floats, booleans or text, with null for a missing value.

    A title above the header, wholly empty rows and an unnamed column of row names are left out.
    Whatever else does not fit the table is refused with its line.
    """
    path = Path(path).expanduser()
    try:
        with path.open("rb") as file:
            is_parquet = file.read(4) == b"PAR1"
        frame = _read_parquet(path) if is_parquet else _read_text(path)
        if frame.is_empty():
            raise DataError("it has no rows.")
        return frame
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror or error}.") from None
    except UnicodeDecodeError:
        raise DataError(
            f"Cannot read {path}: it is neither UTF-8 text nor Parquet. Save it as 'CSV UTF-8'."
        ) from None
    except (DataError, pl.exceptions.PolarsError) as error:
        raise DataError(f"Cannot read {path}: {error}") from None


def _read_parquet(path: Path) -> pl.DataFrame:
    frame = pl.read_parquet(path, glob=False, hive_partitioning=False)
    return frame.drop(cs.starts_with("__index_level_")).with_columns(
        (cs.categorical() | cs.enum()).cast(pl.String), cs.decimal().cast(pl.Float64)
    )


def _read_text(path: Path) -> pl.DataFrame:
    separator = _separator(path)
    position, names = _header(_preview(path, separator))
    rows = _fitted(islice(_rows(path, separator), position + 1, None), len(names))
    # Unnamed columns get their position, with a space that no stripped name can have.
    schema = {name or f" {place}": pl.String for place, name in enumerate(names, 1)}
    batches = [pl.DataFrame(schema=schema)]
    while batch := list(islice(rows, _BATCH_ROWS)):
        batches.append(pl.DataFrame(list(zip(*batch, strict=True)), schema, orient="col"))
    cells = pl.concat(batches, rechunk=True).select(pl.all().str.strip_chars().str.normalize("NFC"))
    _refuse_total(cells)
    return typed(_without_unnamed(cells), separator)


def _rows(path: Path, separator: str) -> Iterator[tuple[int, list[str]]]:
    """The rows that hold anything, each with its first line's number."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        reader = csv.reader(file, delimiter=separator, skipinitialspace=True, strict=True)
        line = 1
        try:
            for row in reader:
                if any(map(str.strip, row)):
                    yield line, row
                line = reader.line_num + 1
        except csv.Error as error:
            raise DataError(f"line {line} has a quote that is not closed ({error}).") from None


def _preview(path: Path, separator: str) -> list[list[str]]:
    """The first rows, as far as this separator can read them."""
    rows: list[list[str]] = []
    with suppress(DataError):
        for _, row in islice(_rows(path, separator), _PREVIEW_ROWS):
            rows.append([cell.strip() for cell in row])
    return rows


def _separator(path: Path) -> str:
    """The one that splits most of the first rows alike."""

    def agreeing(separator: str) -> int:
        widths = Counter(len(row) for row in _preview(path, separator))
        width, count = max(widths.items(), key=lambda item: item[::-1], default=(0, 0))
        return count if width > 1 else 0

    counts = {separator: agreeing(separator) for separator in _SEPARATORS}
    best = max(counts, key=counts.__getitem__)
    if counts[best]:
        return best
    return " " if agreeing(" ") >= max(2, len(_preview(path, " ")) - 1) else ","


def _header(rows: list[list[str]]) -> tuple[int, list[str]]:
    """Which row names the columns, and the names. Rows above it are narrower than the table."""
    if not rows:
        raise DataError("it is empty, or its first line has a quote that is not closed.")
    if any("\0" in cell for cell in rows[0]):
        raise DataError("it is neither UTF-8 text nor Parquet. Save it as 'CSV UTF-8'.")
    extents = [max(place for place, cell in enumerate(row, 1) if cell) for row in rows]
    usual = max(Counter(extents).items(), key=lambda item: item[::-1])[0]
    position = next(place for place, extent in enumerate(extents) if extent >= usual)
    names = rows[position][: extents[position]]
    numbers = sum(bool(re.fullmatch(NUMBER, name)) for name in names)
    if numbers and position and len(rows[position - 1]) == len(names) - 1 > 1:
        # R's write.table gives the row names no cell in the header.
        position, names = position - 1, ["", *rows[position - 1]]
    elif numbers and (position or 2 * numbers > len(names)):
        raise DataError(
            f"it needs a header that names every column, but the first full row is {names[:6]}."
        )
    for name, count in Counter(names).items():
        if name and count > 1:
            raise DataError(f"{count} columns are named '{name}'.")
    return position, names


def _fitted(rows: Iterator[tuple[int, list[str]]], width: int) -> Iterator[list[str]]:
    for line, row in rows:
        if len(row) == width:
            yield row
        elif len(row) > width and not any(map(str.strip, row[width:])):
            yield row[:width]
        else:
            shown = [cell[:30] for cell in row[:4]]
            raise DataError(
                f"line {line} has {len(row)} cell(s), but the header has {width}: {shown}."
            )


def _without_unnamed(cells: pl.DataFrame) -> pl.DataFrame:
    unnamed = [name for name in cells.columns if name.startswith(" ")]
    filled = [name for name in cells.columns if (cells[name] != "").any()]
    for name in unnamed:
        if name in filled[1:]:  # the first holds row names
            raise DataError(f"column{name} has values but no name in the header.")
    return cells.drop(unnamed)


def _refuse_total(cells: pl.DataFrame) -> None:
    first = next((cell for row in cells.tail(1).rows() for cell in row if cell), "")
    if _TOTAL.fullmatch(first) and not any(first in row for row in cells[:-1].iter_rows()):
        raise DataError(
            f"its last row, '{first}', looks like a total and not like data. Remove it."
        )
