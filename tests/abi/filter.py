"""Filters the XML of abidw, from standard input to standard output, for scripts/check-abi.

It keeps the exported functions and the types that a host can see. abidiff's suppressions cannot, since they tell
public headers from private ones by file name alone.
"""

import sys
from xml.etree import ElementTree

LOCATION = ("filepath", "line", "column", "path", "comp-dir-path")


def make_private_structs_opaque(corpus: ElementTree.Element) -> None:
    for struct in corpus.iter("class-decl"):
        if "/include/canon/" not in struct.get("filepath", ""):
            struct[:] = []
            struct.attrib.pop("size-in-bits", None)
            struct.set("is-declaration-only", "yes")


def keep_public(corpus: ElementTree.Element) -> None:
    make_private_structs_opaque(corpus)
    units = corpus.findall("abi-instr")
    types = {node.attrib["id"]: node for unit in units for node in unit if node.get("id")}
    symbols = {node.attrib["elf-symbol-id"]: node for unit in units for node in unit if node.get("elf-symbol-id")}

    reached = {}
    pending = list(symbols.values())
    while pending:
        for node in pending.pop().iter():
            for attribute in LOCATION:
                node.attrib.pop(attribute, None)
            for name in node.get("type-id", ""), node.get("naming-typedef-id", ""):
                if name in types and name not in reached:
                    reached[name] = types[name]
                    pending.append(types[name])

    # One sorted unit, so that moving a function to another file leaves the baseline as it is.
    for unit in units:
        corpus.remove(unit)
    unit = ElementTree.SubElement(corpus, "abi-instr", {"address-size": "64", "language": "LANG_C11"})
    for nodes in reached, symbols:
        unit.extend(nodes[name] for name in sorted(nodes))


def main() -> None:
    corpus = ElementTree.parse(sys.stdin).getroot()
    keep_public(corpus)
    ElementTree.indent(corpus)
    # abidiff recognizes its format by the single quotes.
    print(ElementTree.tostring(corpus, encoding="unicode").replace('"', "'"))


if __name__ == "__main__":
    main()
