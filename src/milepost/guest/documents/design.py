"""The one look of every format. Colours are hexadecimal, with no `#`."""

from functools import lru_cache
from unicodedata import east_asian_width

INK, NAVY, MUTED = "1C2430", "1F3A5F", "667385"
RULE, TINT, LINK = "CBD2DC", "EAF0F6", "1F5FA8"
GOOD, BAD = "2B7F5B", "BE3D44"
TONES = {"good": GOOD, "bad": BAD}
SERIES = ("35679A", "DD9A3E", "4F9D8D", "B25560", "7E73AD", "8C99A8", "7FB2DD", "A3A54A")
LATIN_FONT, CHINESE_FONT, CODE_FONT = "Calibri", "Microsoft YaHei", "Consolas"
"""For Office files, whose reader supplies the fonts."""
CHINESE_FONTS = (
    *("Noto Sans CJK SC", "Noto Sans SC", "Source Han Sans SC", "Source Han Sans CN", "Noto Sans CJK JP"),
    *("WenQuanYi Micro Hei", "WenQuanYi Zen Hei", "Microsoft YaHei", "SimHei", "Droid Sans Fallback"),
    "AR PL UMing CN",
)
"""Those that a Linux machine may have, best first."""

MATPLOTLIB_STYLE = f"""
axes.prop_cycle: cycler(color={list(SERIES)})
axes.spines.top: False
axes.spines.right: False
axes.edgecolor: {RULE}
axes.labelcolor: {MUTED}
axes.titlecolor: {NAVY}
axes.titlelocation: left
axes.titlepad: 10
axes.grid: True
axes.grid.axis: y
axes.axisbelow: True
axes.formatter.limits: -5, 9
axes.formatter.useoffset: False
grid.color: E6EAF0
text.color: {INK}
xtick.color: {RULE}
ytick.color: {RULE}
xtick.labelcolor: {INK}
ytick.labelcolor: {INK}
legend.frameon: False
lines.linewidth: 2
savefig.dpi: 150
savefig.bbox: tight
"""


@lru_cache(maxsize=2**12)
def ems(text: str) -> float:
    """About how wide a line is, in units of its type size."""
    return sum(1 if east_asian_width(letter) in "WF" else 0.54 for letter in text)
