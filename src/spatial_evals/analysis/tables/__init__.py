"""Results as tables, and tables as LaTeX, Markdown or CSV."""
