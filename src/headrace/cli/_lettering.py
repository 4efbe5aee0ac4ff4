"""A tiny font, so that captions need no library."""

from __future__ import annotations

from headrace.cli._canvas import Canvas, Color

ADVANCE, HEIGHT = 8, 10
# Three by five dots: one octal digit for each row.
_DOTS = (
    "075557 126227 271747 371717 455711 574717 674757 771122 875757 975717 A25755 B65656 C34443 "
    "D65556 E74647 F74644 G34553 H55755 I72227 J11152 K55655 L44447 M57755 N65555 O25552 P65644 "
    "Q25573 R65655 S34216 T72222 U55557 V55552 W55775 X55255 Y55222 Z71247 -00700 .00002 _00007 "
    ",00024 :02020 /11244 ?71202"
)
_GLYPHS = {entry[0]: entry[1:] for entry in _DOTS.split()} | {" ": "00000"}


def write(canvas: Canvas, text: str, left: float, top: float, color: Color) -> None:
    for place, letter in enumerate(text.upper()[: canvas.width // ADVANCE]):
        for row, digit in enumerate(_GLYPHS.get(letter, _GLYPHS["?"])):
            for column in range(3):
                if int(digit) & 4 >> column:
                    x, y = left + place * ADVANCE + 2 * column, top + 2 * row
                    canvas.rectangle(x, y, x + 2, y + 2, color)
