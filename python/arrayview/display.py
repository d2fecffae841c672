"""The first rows of a table, for a terminal or a notebook."""

import html

import pyarrow as pa

SHOWN_ROWS = 20


def as_text(table: pa.Table) -> str:
    lines = [table.column_names, *_first_rows(table)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def as_html(table: pa.Table) -> str:
    def row(tag: str, cells: list[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    head, body = row("th", table.column_names), "".join(row("td", cells) for cells in _first_rows(table))
    # The classes keep a notebook from reading text between dollar signs as a formula.
    return f'<table class="tex2jax_ignore mathjax_ignore"><thead>{head}</thead><tbody>{body}</tbody></table>'


def _first_rows(table: pa.Table) -> list[list[str]]:
    rows = zip(*(column.to_pylist() for column in table.slice(0, SHOWN_ROWS).columns), strict=True)
    return [["NULL" if value is None else str(value) for value in row] for row in rows]
