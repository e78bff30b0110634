"""From rows to measures, tables, plots and the report."""
