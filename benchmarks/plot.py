"""Draws each model's speed-up as a bar, in SVG."""

import math
from xml.etree import ElementTree

from benchmarks.results import Group, Measurement

WIDTH, ROW, LEFT, RIGHT = 760, 20, 170, 190
COLOURS = {Group.RUNS: "#2f6fb0", Group.CANNOT_RUN: "#c96f14", Group.DIFFERS: "#707070"}


def plot(models: dict[str, Measurement]) -> str:
    """The scale is logarithmic and the bars start at 1, so a loss looks as large as a like gain."""
    octaves = [math.log2(model.speedup) for model in models.values()]
    low, high = math.floor(min([0, *octaves])), math.ceil(max([1, *octaves]))
    groups = {kind: [item for item in models.items() if item[1].group == kind] for kind in Group}
    height = ROW * (3 + sum(len(group) + 1 for group in groups.values() if group))
    svg = ElementTree.Element(
        "svg",
        xmlns="http://www.w3.org/2000/svg",
        viewBox=f"0 0 {WIDTH} {height}",
        style="font: 12px sans-serif",
    )

    def add(tag: str, text: str = "", **attributes: float | str) -> None:
        spelled = {
            name.replace("_", "-"): value if isinstance(value, str) else f"{value:.1f}"
            for name, value in attributes.items()
        }
        ElementTree.SubElement(svg, tag, spelled).text = text

    def x_of(ratio: float) -> float:
        return LEFT + (math.log2(ratio) - low) / (high - low) * (WIDTH - LEFT - RIGHT)

    add("rect", width=WIDTH, height=height, fill="white")
    add("text", "Quench's speed-up over the fastest peer", x=8, y=ROW - 4, font_weight="bold")
    for ratio in (2.0**octave for octave in range(low, high + 1)):
        x, colour = x_of(ratio), "#444" if ratio == 1 else "#ddd"
        add("line", x1=x, x2=x, y1=2 * ROW, y2=height - ROW, stroke=colour)
        add("text", f"{ratio:g}×", x=x, y=height - 6, text_anchor="middle")
    y = ROW
    for kind, group in groups.items():
        if group:
            y += ROW
            add("rect", y=y - 15, width=WIDTH, height=ROW - 1, fill="#f3f3f3")
            add("text", kind.value, x=8, y=y - 1, fill=COLOURS[kind], font_weight="bold")
        for name, model in sorted(group, key=lambda item: -item[1].speedup):
            y += ROW
            start, end = sorted([x_of(1), x_of(model.speedup)])
            add("text", name, x=LEFT - 8, y=y, text_anchor="end")
            add("rect", x=start, y=y - 11, width=end - start, height=14, fill=COLOURS[kind])
            add("text", f"{model.speedup:.2f}× over {model.fastest_peer}", x=end + 6, y=y)
    ElementTree.indent(svg)
    return ElementTree.tostring(svg, encoding="unicode") + "\n"
