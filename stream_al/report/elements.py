"""A page as a tree. It becomes HTML for a file, and the console's script builds the same tree from JSON."""

from collections.abc import Iterator
from html import escape
from types import GeneratorType
from typing import Any, NamedTuple


class Element(NamedTuple):
    tag: str
    attributes: dict[
        str, Any
    ]  # `style` is a dict, and `to` has the changes that a link makes to the address.
    children: list["Element | str"]


def h(name: str, *children: Any, **attributes: Any) -> Element:
    """`name` is a tag with its classes, such as "p.muted". Children may be nested, or empty."""
    tag, *classes = name.split(".")
    given = {"class": " ".join(classes)} | {key.replace("_", "-"): x for key, x in attributes.items()}
    return Element(tag, {key: value for key, value in given.items() if value}, list(_flat(children)))


def html(node: Element | str) -> str:
    """A file has no list of stops to lead to, so its links have no address."""
    if isinstance(node, str):
        return escape(node)
    attributes = {key: value for key, value in node.attributes.items() if key != "to"}
    if style := attributes.get("style"):
        attributes["style"] = ";".join(f"{key}:{value}" for key, value in style.items())
    opening = "".join(f' {key}="{escape(value)}"' for key, value in attributes.items())
    return f"<{node.tag}{opening}>{''.join(map(html, node.children))}</{node.tag}>"


def _flat(children: Any) -> Iterator[Element | str]:
    for child in filter(None, children):
        yield from _flat(child) if isinstance(child, list | map | GeneratorType) else [child]
