"""The pieces of a notebook display. Text is escaped unless it is `Markup` already."""

import html
import numbers
import re
from collections.abc import Iterable, Sequence
from typing import Any

MOST_ROWS = 200
# XML forbids these characters even when they are escaped.
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_STYLE = (
    "<style>.acausal table{border-collapse:collapse;margin:4px 0 8px;table-layout:auto}"
    ".acausal th,.acausal td{padding:2px 10px;text-align:left!important}"
    ".acausal .number{text-align:right!important;font-variant-numeric:tabular-nums}"
    ".acausal p{margin:4px 0}.acausal summary{cursor:pointer;margin:4px 0;display:list-item}"
    ".acausal .wide{overflow:auto hidden;padding:4px 10px}"
    ".acausal math{font-size:1.1em}.acausal mtd{text-align:left}</style>"
)


class Markup(str):
    """HTML that is safe as it stands."""


def escaped(text: Any) -> Markup:
    return text if isinstance(text, Markup) else Markup(html.escape(_FORBIDDEN.sub("\ufffd", str(text))))


def joined(pieces: Iterable[Any]) -> Markup:
    return Markup("".join(map(escaped, pieces)))


def tag(name: str, *content: Any, **attributes: Any) -> Markup:
    """An element. In an attribute's name, _ stands for - and a last one is dropped: `class_`."""
    pairs = (f' {key.rstrip("_").replace("_", "-")}="{escaped(v)}"' for key, v in attributes.items())
    return Markup(f"<{name}{''.join(pairs)}>{joined(content)}</{name}>")


def number(value: float) -> str:
    return f"{value + 0.0:.6g}"


def table(head: Sequence[str], rows: Iterable[Sequence[Any]], most: int = MOST_ROWS) -> Markup:
    """The first `most` rows, with numbers to the right and without empty columns."""
    listed = list(rows)
    shown = listed[:most]
    used = [k for k in range(len(head)) if any(row[k] not in (None, "") for row in shown)]
    numeric = {k for k in used if all(isinstance(row[k], numbers.Real | None) for row in shown)}

    def line(kind: str, row: Sequence[Any]) -> Markup:
        texts = [number(v) if isinstance(v, float) else "" if v is None else v for v in row]
        return tag(
            "tr", *(tag(kind, texts[k], **({"class_": "number"} if k in numeric else {})) for k in used)
        )

    whole = tag("table", tag("thead", line("th", head)), tag("tbody", *(line("td", row) for row in shown)))
    rest = tag("p", f"and {len(listed) - most} more") if len(listed) > most else ""
    return joined([whole, rest] if shown else [])


def folded(title: str, count: int, content: Markup, *, open_up_to: int = 0) -> Markup:
    """A section of `count` items that opens with a click, or nothing if there are none."""
    state = {"open": ""} if count <= open_up_to else {}
    return tag("details", tag("summary", f"{title} ({count})"), content, **state) if count else Markup()


def display(title: str, remark: str, *content: Any) -> str:
    """A whole display. Its classes keep MathJax from reading a user's $ signs as formulas."""
    heading = tag("p", tag("b", title), ": " if remark else "", remark)
    return str(tag("div", Markup(_STYLE), heading, *content, class_="acausal tex2jax_ignore mathjax_ignore"))
