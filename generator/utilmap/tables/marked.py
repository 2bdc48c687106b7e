"""Cells of which their file says more than their value. The mark is on the cell, so it follows it anywhere."""

from collections.abc import Mapping
from typing import Self

# Text, so that it is invalid as an answer: a blank could be imputed.
UNCALCULATED = "#UNCALCULATED formula (open the file in Excel, and save it as .xlsx)"


class Labelled(int):
    """A code in a column that has value labels."""

    labels: Mapping[int, str]

    def __new__(cls, code: int, labels: Mapping[int, str] | None = None) -> Self:
        cell = super().__new__(cls, code)
        cell.labels = labels or {}
        return cell

    @property
    def label(self) -> str | None:
        """None where only other codes of the column have labels."""
        return self.labels.get(self)


class Unlabelled(int):
    """A code whose SAS format, and so its label, is named by the file but was not found."""

    format: str

    def __new__(cls, code: int, format: str = "") -> Self:
        cell = super().__new__(cls, code)
        cell.format = format
        return cell


class DeclaredMissing(str):
    """A code that the file declares to be no answer. It reads as a blank, and is written back as the code."""

    code: object

    @classmethod
    def of(cls, code: object) -> Self:
        cell = cls()
        cell.code = code
        return cell


class Percent(float):
    """A number that its sheet shows as a percentage: 0.25 for 25%."""
