"""A verdict and its tables, for a terminal and for a notebook."""

from markupsafe import Markup

from outdomain.report.inline import printable
from outdomain.report.page import fragment
from outdomain.report.parts import Section, Table
from outdomain.report.text import brief, grid


def _tables(section: Section) -> list[Table]:
    return [block for block in section.blocks if isinstance(block, Table)]


def _caption(table: Table) -> str:
    more = f"These are the first {table.shown} of {len(table.rows):,}. " * (len(table.rows) > table.shown)
    return f"{table.title}. {more}{table.caption}".strip()


def as_text(section: Section) -> str:
    parts = [brief([section])]
    for table in _tables(section):
        *blocks, caption = grid(
            Table("", "", table.rows[: table.shown], _caption(table), table.formats, digits=1)
        )
        parts.append("\n".join([caption, "\n\n".join(blocks)]))
    return "\n\n".join(parts)


def as_html(section: Section) -> str:
    def line(tag: str, cells: list[str], numeric: list[bool]) -> Markup:
        cell = Markup('<{0} style="text-align: {1}"><bdi>{2}</bdi></{0}>')
        own = (
            cell.format(tag, "right" if n else "left", text) for text, n in zip(cells, numeric, strict=True)
        )
        return Markup("<tr>{}</tr>").format(Markup().join(own))

    parts = [Markup(fragment([section]))]
    for table in _tables(section):
        body = Markup().join(line("td", cells, table.numeric) for cells in table.cells(table.shown))
        head = line("th", table.rows.columns, table.numeric)
        parts.append(
            Markup("<p>{}</p><table><thead>{}</thead><tbody>{}</tbody></table>").format(
                _caption(table), head, body
            )
        )
    return printable("\n".join(parts))
