"""Charts as Vega-Lite specifications: one definition serves the page, PNG, SVG and PDF."""
