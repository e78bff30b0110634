"""A text file's cells as numbers, booleans, text and missing values."""

import polars as pl

from simstudy.core.errors import DataError

# Digits with any marks among them; which mark is the decimal one is settled afterwards.
NUMBER = r"(?i)[-+\u2212]?(?:[.,]?[0-9][0-9.,' \u00a0\u202f]*(?:e[-+]?[0-9]+)?|inf(?:inity)?)"
_MISSING = r"(?i)^(?:|na|n/a|#n/a|<na>|-?nan|null|\.[a-z]?)$"  # .a to .z are Stata's
_SPACING = r"' \u00a0\u202f"


def typed(cells: pl.DataFrame, separator: str) -> pl.DataFrame:
    """Give each column of stripped text the type that all its values have."""
    columns = [column.set(column.str.contains(_MISSING), None) for column in cells]
    readings = {column.name: _readings(column) for column in columns}
    # The decimal marks that some column can only be read with.
    marks = {next(iter(found)) for found in readings.values() if len(found) == 1}
    return pl.DataFrame(
        [_column(column, readings[column.name], marks, separator) for column in columns]
    )


def _readings(column: pl.Series) -> dict[str, pl.Series]:
    """The column as numbers, for each decimal mark under which all its values are numbers."""
    signed = column.str.replace("\u2212", "-", literal=True)
    found = {}
    for mark, other in (".,", ",."):
        grouped = rf"[1-9][0-9]{{0,2}}(?:[{other}{_SPACING}][0-9]{{3}})+"
        digits = rf"(?:(?:[0-9]+|{grouped})(?:[{mark}][0-9]*)?|[{mark}][0-9]+)"
        if signed.str.contains(rf"(?i)^[-+]?(?:{digits}(?:e[-+]?[0-9]+)?|inf(?:inity)?)$").all():
            plain = signed.str.replace_all(f"[{other}{_SPACING}]", "")
            found[mark] = plain.str.replace(mark, ".", literal=True)
    return found


def _column(
    column: pl.Series, readings: dict[str, pl.Series], marks: set[str], separator: str
) -> pl.Series:
    if column.null_count() == len(column):
        return column.cast(pl.Float64)
    if not readings:
        lower = column.str.to_lowercase()
        return lower == "true" if lower.is_in(["true", "false"]).all() else column
    text = next(iter(readings.values()))
    if len(readings) == 2 and (differs := readings["."] != readings[","]).any():
        text = readings[_decimal_mark(column, differs.arg_true()[0], marks, separator)]
    if not text.str.contains(r"^[-+]?[0-9]+$").all():
        return text.cast(pl.Float64)
    whole = text.cast(pl.Int64, strict=False)
    # Longer integers are identifiers, which floats would merge.
    return whole if whole.null_count() == text.null_count() else column


def _decimal_mark(column: pl.Series, row: int, marks: set[str], separator: str) -> str:
    """For a column of values like 1.234 or 1,234, which can be read both ways."""
    if len(marks) == 1:
        return next(iter(marks))
    if separator != ";" and "," not in column[row]:
        return "."
    if separator == ";" and not marks and "." not in column[row]:
        return ","
    raise DataError(
        f"column '{column.name}' holds {column[row]} in row {row + 1}, and nothing shows whether"
        " that mark is for decimals or thousands. Save the file with commas between cells,"
        " decimal points and no thousands marks."
    )
