"""How cells look. A style is XlsxWriter's format properties; combine two with `|`."""

from typing import Any

Style = dict[str, Any]

NAVY, TEAL, GREY, RULE = "#1F3A5F", "#2A7F8E", "#5F6B76", "#D0D7DE"
_BOXED: Style = {"border": 1, "border_color": RULE}
_RULED: Style = {"bottom": 1, "bottom_color": RULE}

WRAPPED: Style = {"text_wrap": True, "valign": "top"}
LEFT: Style = {"align": "left"}
CENTRED: Style = {"align": "center"}
RIGHT: Style = {"align": "right"}
THREE_DECIMALS: Style = {"num_format": "0.000"}
SIX_DECIMALS: Style = {"num_format": "0.000000"}
# Otherwise Excel turns the coding 1-5 into a date, and the id 007 into 7.
AS_TEXT: Style = {"num_format": "@"}

PLAIN: Style = {}
TITLE: Style = {"bold": True, "font_size": 15, "font_color": NAVY}
HEADING: Style = {"bold": True, "font_size": 12, "font_color": TEAL, "valign": "bottom"}
NOTE: Style = WRAPPED | {"font_color": GREY}
LABEL: Style = {"bold": True, "font_color": NAVY}
HEADER: Style = _BOXED | {"bold": True, "font_color": "#FFFFFF", "bg_color": NAVY, "text_wrap": True}
SUBHEADER: Style = _BOXED | {"font_size": 9, "font_color": NAVY, "bg_color": "#E8EDF3", "text_wrap": True}
TEXT: Style = _RULED | LEFT
PARAGRAPH: Style = TEXT | {"text_wrap": True}
SMALL_PRINT: Style = PARAGRAPH | {"font_size": 9, "font_color": GREY, "indent": 1}
NUMBER: Style = _RULED | RIGHT
WORKING: Style = RIGHT | {"font_color": GREY}
COEFFICIENT: Style = NUMBER | {"font_color": "#0B4FBF"}
RESULT: Style = _BOXED | CENTRED | THREE_DECIMALS | {"bold": True, "bg_color": "#E6F4F1"}
# No sheet is protected: unlocked marks the cells that are the user's, which `verify` leaves alone.
INPUT: Style = _BOXED | CENTRED | {"bg_color": "#FFF9E0", "font_color": "#0B4FBF", "locked": False}
BAD_TEXT: Style = {"font_color": "#9C1C14"}
NOTICE: Style = BAD_TEXT | {"bold": True, "text_wrap": True}

# For conditional formats.
BAD: Style = {"bg_color": "#FBD9D7", "font_color": "#9C1C14"}
LACKING: Style = {"bg_color": "#FDE7C8"}
DOUBTFUL: Style = {"font_color": "#9A5B00"}
GOOD: Style = {"bg_color": "#DDF1DF", "font_color": "#1B6B2A"}


def is_input(style: Style) -> bool:
    return style.get("locked") is False
