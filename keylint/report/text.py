"""What the formats for people share: safe text, colour, places and counts."""

from dataclasses import dataclass

from keylint.findings import Finding, Place

_STYLES = {"error": "1;31", "warning": "1;33", "note": "1;36", "frame": "1;34", "strong": "1"}


@dataclass(frozen=True)
class Palette:
    coloured: bool = False

    def paint(self, style: str, text: str) -> str:
        return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if self.coloured and text else text


def visible(text: str) -> str:
    """Spell out each character that a terminal would act on or hide, such as an escape or a line end."""
    if text.isprintable():
        return text
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def where(place: Place) -> str:
    cell = "" if place.cell is None else f":cell {place.cell}"
    return f"{place.filename}{cell}:{place.location.row}:{place.location.column}"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" + ("" if count == 1 else "s")


def is_refuted(finding: Finding) -> bool:
    return finding.confirmation is not None and finding.confirmation.verdict == "refuted"


def footnotes(finding: Finding) -> list[tuple[str, str]]:
    """The help and the verdict, each with its heading."""
    notes = [("help", finding.help)] if finding.help else []
    if finding.confirmation:
        notes.append((finding.confirmation.verdict, finding.confirmation.detail))
    return notes
