"""A table of rounded figures, as CSV, Markdown and LaTeX. Names stay text in each."""

import csv
import io
import re
from dataclasses import dataclass

import polars as pl

_FORMULA = r"^([=@\t\r]|[+-][^0-9.]|[+-].*[^0-9.e+-])"  # what a spreadsheet would evaluate
_LATEX = str.maketrans(
    {mark: "\\" + mark for mark in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    | {"[": "{[}", "]": "{]}", "*": "{*}"}  # a row that starts with one would alter the \\ above
)
_PAGE_ROWS = 45


@dataclass(frozen=True)
class Table:
    """`keys` are columns of text; `figures` are columns of (value, Monte Carlo SE) as text."""

    title: str
    note: str
    keys: dict[str, list[str]]
    figures: dict[str, list[tuple[str, str]]]
    left_out: int = 0  # rows

    def __len__(self) -> int:
        return len(next(iter(self.keys.values())))

    @property
    def header(self) -> list[str]:
        return [*self.keys, *self.figures]

    def rows(self) -> list[tuple[tuple[str, ...], tuple[tuple[str, str], ...]]]:
        keys, figures = (zip(*part.values(), strict=True) for part in (self.keys, self.figures))
        return list(zip(keys, figures, strict=True))

    def to_csv(self) -> str:
        """Values and errors get a column each."""
        columns = [[_inert(text) for text in (name, *cells)] for name, cells in self.keys.items()]
        for name, cells in self.figures.items():
            columns.append([_inert(name), *(value for value, _ in cells)])
            if any(mcse for _, mcse in cells):
                columns.append([_inert(f"{name} (MCSE)"), *(mcse for _, mcse in cells)])
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(zip(*columns, strict=True))
        return text.getvalue()

    def to_markdown(self) -> str:
        lines = [
            map(_markdown, self.header),
            [":--"] * len(self.keys) + ["--:"] * len(self.figures),
        ]
        for keys, figures in self.rows():
            lines.append([*map(_markdown, keys), *(_bracketed(*pair) for pair in figures)])
        body = "".join(f"| {' | '.join(line)} |\n" for line in lines)
        return f"{body}\n{_markdown(self.caption)}\n"

    def to_latex(self) -> str:
        """Needs the package booktabs, and longtable if it is longer than a page."""
        layout = "l" * len(self.keys) + "r" * len(self.figures)
        head = ["\\toprule", _latex_row(list(map(_latex_heading, self.header))), "\\midrule"]
        body = [
            _latex_row([*map(_latex, keys), *(_bracketed(*map(_latex_number, x)) for x in figures)])
            for keys, figures in self.rows()
        ]
        caption = f"\\caption{{{_latex(self.caption)}}}"
        small = "\\scriptsize\\setlength{\\tabcolsep}{3pt}"
        if len(self) > _PAGE_ROWS:
            start = ["% Needs booktabs and longtable.", "{" + small]
            start += [f"\\begin{{longtable}}{{{layout}}}", caption + "\\\\"]
            head = [*head, "\\endfirsthead", *head, "\\endhead"]
            end = ["\\end{longtable}}"]
        else:
            start = ["% Needs booktabs.", "\\begin{table}", "\\centering" + small, caption]
            start.append(f"\\begin{{tabular}}{{{layout}}}")
            end = ["\\end{tabular}", "\\end{table}"]
        return "\n".join([*start, *head, *body, "\\bottomrule", *end, ""])

    @property
    def caption(self) -> str:
        rest = f" {self.left_out:,} more rows are left out." if self.left_out else ""
        return f"{self.title}. {self.note} Monte Carlo SEs are in brackets.{rest}".replace(
            "  ", " "
        )

    def _repr_markdown_(self) -> str:
        return self.to_markdown()


def inert(frame: pl.DataFrame) -> pl.DataFrame:
    """With a quote before any text that a spreadsheet would take for a formula."""
    risky = [
        x.name for x in frame if x.dtype == pl.String and x.unique().str.contains(_FORMULA).any()
    ]
    return frame.with_columns(pl.col(risky).str.replace(_FORMULA, "'$1")).rename(_inert)


def _inert(text: str) -> str:
    return f"'{text}" if re.match(_FORMULA, text) else text


def _bracketed(value: str, mcse: str) -> str:
    return f"{value} ({mcse})" if mcse else value


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&$~]", r"\\\g<0>", text)


def _latex(text: str) -> str:
    return text.translate(_LATEX)


def _latex_heading(text: str) -> str:
    """On two lines if it is long."""
    spaces = [match.start() for match in re.finditer(" (?!%)", text)]
    if len(text) <= 12 or not spaces:
        return _latex(text)
    cut = min(spaces, key=lambda place: abs(place - len(text) / 2))
    return f"\\shortstack[r]{{{_latex(text[:cut])}\\\\{_latex(text[cut + 1 :])}}}"


def _latex_number(text: str) -> str:
    text = re.sub(r"e\+?(-?)0*(\d+)$", r"\\times 10^{\1\2}", text).replace("inf", r"\infty")
    return text and f"${text}$"


def _latex_row(cells: list[str]) -> str:
    return " & ".join(cells) + " \\\\"
