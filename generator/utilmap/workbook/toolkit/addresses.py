"""An area from its address, for the commands that read a workbook."""

import re

from openpyxl.utils.cell import range_to_tuple

from utilmap.workbook.toolkit.book import Area


def area_of(refers_to: str) -> Area | None:
    if not re.fullmatch(r"('([^']|'')+'|[\w.]+)!\$[A-Z]+\$\d+(:\$[A-Z]+\$\d+)?", refers_to):
        return None
    sheet, (left, top, right, bottom) = range_to_tuple(refers_to)
    return Area(sheet.replace("''", "'"), top - 1, left - 1, bottom - top + 1, right - left + 1)
