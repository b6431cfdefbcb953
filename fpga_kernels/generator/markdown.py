"""The manual's tables of encodings and registers."""

from collections.abc import Iterable, Iterator, Sequence

from .description import NOTICE, Description


def table(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[str]:
    yield ""
    yield "| " + " | ".join(heading) + " |"
    yield "|" + "---|" * len(heading)
    for row in rows:
        yield "| " + " | ".join(str(cell) for cell in row) + " |"


def lines(description: Description) -> Iterator[str]:
    yield f"<!-- {NOTICE} -->"
    yield "# Encodings and registers\n"
    yield "[The instruction set](instruction-set.md) says what these mean."
    yield "Bit 0 is the lowest bit of a record's first byte. Unused bits are zero."
    yield from table(
        ["Constant", "Value", "Meaning"],
        [(f"`{entry.name}`", entry.value, entry.doc) for entry in description.constants],
    )
    for enum in description.enums.values():
        yield f"\n## {enum.name}\n\n{enum.doc}"
        yield from table(
            ["Name", "Value", "Meaning"],
            [(f"`{entry.name}`", entry.value, entry.doc) for entry in enum.values],
        )
    for record in description.records.values():
        size = f"{record.bytes} bytes" if record.bytes else f"{record.bits} bits"
        yield f"\n## {record.name}\n\n{record.doc} {size}."
        yield from table(
            ["Field", "First bit", "Type", "Meaning"],
            [(f"`{field.name}`", field.offset, field.type, field.doc) for field in record.fields],
        )
    yield f"\n## Registers\n\nOf the kernel `{description.kernel}`, each 32 bits wide."
    yield from table(
        ["Register", "Offset", "Meaning"],
        [(f"`{entry.name}`", f"{entry.value:#04x}", entry.doc) for entry in description.registers],
    )
    yield "\n## Arguments\n\nEach is 64 bits wide, low half first."
    yield from table(
        ["Argument", "Offset", "Kind", "Meaning"],
        [
            (f"`{it.name}`", f"{it.offset:#04x}", "buffer" if it.is_buffer else "scalar", it.doc)
            for it in description.arguments
        ],
    )
