"""From rows to measures, tables, plots and the report."""

from simstudy.core.exports import lazy_exports

__getattr__, __all__ = lazy_exports(
    __name__,
    {"analysed": "analyse", "pairs": "compare", "report.tables": "table", "summary": "summarize"},
)
