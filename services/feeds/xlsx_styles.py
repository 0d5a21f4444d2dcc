"""The few cell styles that a written workbook has, numbered as they are first used."""

from typing import Literal, NamedTuple
from xml.sax.saxutils import quoteattr

Colour = Literal["red", "amber", "green", "grey"]
MAIN = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
MARKED = '<rPr><b/><sz val="11"/><color rgb="FFC00000"/><rFont val="Calibri"/></rPr>'
_FILLS: dict[Colour, str] = {"red": "F8CBC8", "amber": "FFE9A8", "green": "CDEBD3", "grey": "E7EAF0"}
_FONTS = ('<sz val="11"/>', '<b/><sz val="11"/>', '<u/><sz val="11"/><color rgb="FF0563C1"/>')
PLAIN, BOLD, LINK = range(3)
_FIRST_OWN_FORMAT = 164  # those below are built in


class Style(NamedTuple):
    number_format: str = "General"
    wrapped: bool = False
    font: int = PLAIN
    colour: Colour | None = None
    right: bool = False
    quoted: bool = False  # text that a spreadsheet would take for a formula, once the cell is edited


class Styles(dict[Style, int]):
    def __init__(self) -> None:
        super().__init__({Style(): 0})

    def __missing__(self, style: Style) -> int:
        return self.setdefault(style, len(self))

    def xml(self) -> str:
        codes = dict.fromkeys(each.number_format for each in self if each.number_format != "General")
        formats = {code: number for number, code in enumerate(codes, _FIRST_OWN_FORMAT)}
        solid = '<fill><patternFill patternType="solid"><fgColor rgb="FF{}"/></patternFill></fill>'
        reserved = [f'<fill><patternFill patternType="{kind}"/></fill>' for kind in ("none", "gray125")]
        parts = {
            "numFmts": [f'<numFmt numFmtId="{at}" formatCode={quoteattr(code)}/>' for code, at in formats.items()],
            "fonts": [f'<font>{font}<name val="Calibri"/></font>' for font in _FONTS],
            "fills": [*reserved, *map(solid.format, _FILLS.values())],
            "borders": ["<border><left/><right/><top/><bottom/><diagonal/></border>"],
            "cellStyleXfs": ['<xf numFmtId="0" fontId="0" fillId="0" borderId="0"/>'],
            "cellXfs": [_format(each, formats.get(each.number_format, 0)) for each in self],
            "cellStyles": ['<cellStyle name="Normal" xfId="0" builtinId="0"/>'],
        }
        body = "".join(f'<{name} count="{len(each)}">{"".join(each)}</{name}>' for name, each in parts.items() if each)
        return f"<styleSheet {MAIN}>{body}</styleSheet>"


def _format(style: Style, number_format: int) -> str:
    fill = 2 + list(_FILLS).index(style.colour) if style.colour else 0
    return (
        f'<xf numFmtId="{number_format}" fontId="{style.font}" fillId="{fill}" borderId="0" xfId="0" '
        f'quotePrefix="{style.quoted:d}" applyNumberFormat="1" applyFont="1" applyFill="1" applyAlignment="1">'
        f'<alignment horizontal="{"right" if style.right else "general"}" '
        f'vertical="top" wrapText="{style.wrapped:d}"/></xf>'
    )
