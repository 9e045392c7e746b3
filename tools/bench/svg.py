"""A picture of boxes and text, written as SVG."""

from pathlib import Path
from xml.etree import ElementTree


class Picture:
    def __init__(self) -> None:
        self.root = ElementTree.Element(
            "svg",
            {"xmlns": "http://www.w3.org/2000/svg", "font-family": "sans-serif", "font-size": "12"},
        )
        ElementTree.SubElement(self.root, "rect", width="100%", height="100%", fill="white")

    def write(
        self, x: float, y: float, text: str, anchor: str = "start", fill: str = "black"
    ) -> None:
        """In a line whose top is at `y`."""
        style = {"text-anchor": anchor, "fill": fill}
        ElementTree.SubElement(self.root, "text", style, x=f"{x:g}", y=f"{y + 15:g}").text = text

    def box(self, x: float, y: float, width: float, height: float, fill: str, title: str) -> None:
        place = {"x": f"{x:g}", "y": f"{y:g}", "width": f"{width:g}", "height": f"{height:g}"}
        box = ElementTree.SubElement(self.root, "rect", place, fill=fill)
        ElementTree.SubElement(box, "title").text = title

    def resize(self, width: float, height: float) -> None:
        self.root.attrib |= {"width": f"{width:g}", "height": f"{height:g}"}

    def save(self, path: Path) -> None:
        ElementTree.indent(self.root)
        path.write_text(ElementTree.tostring(self.root, "unicode") + "\n", encoding="utf-8")
