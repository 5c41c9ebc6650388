"""Render a report's parts as HTML, Markdown, LaTeX and CSV."""
