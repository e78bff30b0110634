"""report.html: one file that holds its styles, script, pictures and exports."""

import base64
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Any

import polars as pl
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from PIL import Image

from simstudy.analysis import wording
from simstudy.analysis.analysed import Analysis
from simstudy.analysis.report.export import Table
from simstudy.analysis.report.incidents import MOST_CAUSES, incidents
from simstudy.analysis.report.verdicts import MOST_VERDICTS, verdicts
from simstudy.core.commands import replay_command
from simstudy.core.phrases import counted

# These keep any page under 10 MB.
_MOST_CELLS = 120_000
_PICTURE_BYTES = 3_600_000
_EXPORT_BYTES = 25_000  # a larger export is linked to, and not held in the page
_MOST_LISTED = 40


@dataclass(frozen=True)
class Design:
    """What the rows cannot tell."""

    title: str
    command: str = ""
    aims: str = ""
    dgp: str = ""
    methods: Mapping[str, str] = field(default_factory=dict)
    config: str = ""
    provenance: Mapping[str, Any] = field(default_factory=dict)
    folder: Path | None = None  # where replications can be replayed from


@dataclass(frozen=True)
class Picture:
    name: str
    target: str
    caption: str
    png: bytes
    inches: float


def render_page(
    analysis: Analysis,
    design: Design,
    tables: Mapping[str, Table],
    exports: Mapping[str, str],
    pictures: Sequence[Picture],
) -> str:
    """`exports` are the tables' files by name, such as bias.tex."""
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=StrictUndefined,
    )
    environment.filters |= {"text": wording.value_text, "counted": counted}
    causes, judged = incidents(analysis), list(verdicts(analysis))
    columns = sum(len(table.header) for table in tables.values())
    return environment.get_template("report.html").render(
        analysis=analysis,
        design=design,
        **_design_facts(analysis),
        verdicts=[
            (target, [(name, list(own)) for name, own in groupby(some, lambda v: v.estimator)])
            for target, some in groupby(judged, lambda v: v.target)
        ],
        more_verdicts=len(judged) >= MOST_VERDICTS,
        tables=tables,
        most_rows=_MOST_CELLS // max(columns, 1),
        links={name: _link(name, text) for name, text in exports.items()},
        pictures=list(zip(pictures, _sources(pictures), strict=True)),
        undrawn=[x for x in analysis.targets if x not in {p.target for p in pictures}],
        incidents=[(cause, _replay(design, cause.estimator, cause.first)) for cause in causes],
        more_incidents=len(causes) == MOST_CAUSES,
        most_listed=_MOST_LISTED,
    )


def _design_facts(analysis: Analysis) -> dict[str, Any]:
    cells = analysis.cells
    fewest, most = cells.attempted.min(), cells.attempted.max()
    truths = analysis.headline.filter(pl.col("value").is_not_null(), measure="mean_truth")
    estimands = {}
    for target in analysis.targets[:_MOST_LISTED]:
        own = truths.filter(target=target)
        values = own["value"].sort()
        ends = list(dict.fromkeys(f"{value:.6g}" for value in (*values[:1], *values[-1:])))
        is_group = target not in cells.keys["target"]
        kind = "mean true value" if is_group or (own["mcse"] > 0).any() else "true value"
        text = f"{kind} {' to '.join(ends)}" if ends else "no true value"
        estimands[target] = (
            f"a group of targets, with measures averaged over its points; {text}"
            if is_group
            else text
        )
    return {
        "levels": {
            key: cells.keys[key].unique(maintain_order=True).to_list()
            for key in analysis.rows.scenario_keys
        },
        "replications": f"{most:,}" if fewest == most else f"{fewest:,} to {most:,}",
        "failed_rows": len(cells.cell) - len(cells.valid),
        "estimands": estimands,
        "level": wording.nominal(cells.level),
    }


def _replay(design: Design, estimator: str, place: Mapping[str, Any]) -> str:
    if design.folder is None:
        return wording.scenario_text(place)
    name = estimator if estimator in design.methods else estimator.partition(".")[0]
    return replay_command(design.folder, {"estimator": name, **place})


def _link(name: str, text: str) -> str:
    return (
        _data("text/plain;charset=utf-8", text.encode())
        if len(text) < _EXPORT_BYTES
        else f"tables/{name}"
    )


def _sources(pictures: Sequence[Picture]) -> list[str]:
    """The pictures as they are if they fit the page's budget, and else in a lighter form."""
    if sum(len(picture.png) for picture in pictures) <= _PICTURE_BYTES:
        return [_data("image/png", picture.png) for picture in pictures]
    return [_data("image/webp", _lighter(x.png, _PICTURE_BYTES // len(pictures))) for x in pictures]


def _lighter(png: bytes, budget: int) -> bytes:
    image = Image.open(io.BytesIO(png)).convert("RGB")
    while True:
        stream = io.BytesIO()
        image.save(stream, "webp", quality=80, method=1)
        if stream.tell() <= budget or image.width < 400:
            return stream.getvalue()
        image = image.resize(
            (image.width * 3 // 4, image.height * 3 // 4), Image.Resampling.LANCZOS
        )


def _data(kind: str, contents: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(contents).decode()}"
