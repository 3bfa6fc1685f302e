"""Lay out the graph around a record: a tree that grows to both sides of it, so that no two boxes overlap."""

import textwrap
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

_BOX_WIDTH, _BOX_HEIGHT = 176, 66
_COLUMN, _ROW = 266, 84
_LINE_CHARACTERS = 23


@dataclass(frozen=True, slots=True)
class Box:
    node: dict[str, Any]
    # Its centre.
    x: float
    y: float
    lines: list[str]
    width: int = _BOX_WIDTH
    height: int = _BOX_HEIGHT


@dataclass(frozen=True, slots=True)
class Arrow:
    path: str
    # The types of the links that it stands for, and where to write them.
    label: str
    x: float
    y: float


@dataclass(frozen=True, slots=True)
class Picture:
    boxes: dict[str, Box]
    arrows: list[Arrow]
    # Left, top, width and height.
    frame: tuple[float, float, float, float]


def draw(nodes: list[dict[str, Any]], edges: list[dict[str, Any]]) -> Picture:
    """`nodes` come nearest first, starting with the record itself."""
    places = _places(nodes, edges)
    boxes = {
        node["id"]: Box(
            node, *places[node["id"]], textwrap.wrap(node["summary"], _LINE_CHARACTERS, max_lines=2, placeholder="…")
        )
        for node in nodes
    }
    types = defaultdict(list)
    for edge in edges:
        types[edge["from"], edge["to"]].append(edge["type"].replace("_", " "))
    arrows = [_arrow(boxes[start], boxes[end], ", ".join(names)) for (start, end), names in types.items()]
    xs, ys = zip(*places.values(), strict=True)
    left, top = min(xs) - _COLUMN / 2, min(ys) - _ROW * 0.6
    return Picture(boxes, arrows, (left, top, max(xs) + _COLUMN / 2 - left, max(ys) + _ROW * 0.6 - top))


def _places(nodes: list[dict[str, Any]], edges: list[dict[str, Any]]) -> dict[str, tuple[float, float]]:
    centre, children = nodes[0]["id"], defaultdict(list)
    depths = {node["id"]: node["depth"] for node in nodes}
    pairs = [pair for edge in edges for pair in ((edge["from"], edge["to"]), (edge["to"], edge["from"]))]
    for node in nodes[1:]:
        parents = (other for one, other in pairs if one == node["id"] and depths[other] < node["depth"])
        children[next(parents, centre)].append(node["id"])

    def height(record: str) -> int:
        return sum(map(height, children[record])) or 1

    places = {centre: (0.0, 0.0)}

    def place(records: list[str], x: float, middle: float, side: int) -> None:
        top = middle - sum(map(height, records)) * _ROW / 2
        for record in records:
            places[record] = (x, top + height(record) * _ROW / 2)
            place(children[record], x + side * _COLUMN, places[record][1], side)
            top += height(record) * _ROW

    sides: dict[int, list[str]] = {1: [], -1: []}
    for record in children[centre]:
        min(sides.values(), key=lambda records: sum(map(height, records))).append(record)
    for side, records in sides.items():
        place(records, side * _COLUMN, 0, side)
    return places


def _arrow(start: Box, end: Box, label: str) -> Arrow:
    """A curve between the sides that face each other. Within one column, it swings out and back."""
    outward = 1 if start.x >= 0 else -1
    leaves = outward if start.x == end.x else 1 if end.x > start.x else -1
    enters = outward if start.x == end.x else -leaves
    x1, x2 = start.x + leaves * _BOX_WIDTH / 2, end.x + enters * _BOX_WIDTH / 2
    reach = (_COLUMN - _BOX_WIDTH) / 2
    bend1, bend2 = x1 + leaves * reach, x2 + enters * reach
    middle = (x1 + 3 * bend1 + 3 * bend2 + x2) / 8
    return Arrow(
        f"M{x1} {start.y}C{bend1} {start.y} {bend2} {end.y} {x2} {end.y}", label, middle, (start.y + end.y) / 2
    )
