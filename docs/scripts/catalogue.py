"""Write docs/catalogue.md from the records."""

from pathlib import Path

import thresholds as th

HEAD = """# The catalogue

`make docs` writes this page from the records, and `thresholds show ID` prints the same facts. Choose one
threshold before seeing the data: stopping at the smaller of two is covered by neither proof.
"""


def section(record):
    facts = record.to_dict()
    rows = {
        "aliases": ", ".join(f"`{alias}`" for alias in facts["aliases"]),
        "guarantee": facts["guarantee"],
        "arms": facts["arms"] if facts["proven"] else "",
        "units": facts["clock"],
        "source": facts["source"],
        "note": facts["note"],
    }
    lines = [f"- **{name}:** {text}" for name, text in rows.items() if text]
    return "\n".join(
        [f"### `{record.id}`: {record.title}", "", "```text", facts["formula"], "```", "", *lines, ""]
    )


def page():
    parts = [HEAD]
    for statistic in dict.fromkeys(record.statistic for record in th.catalogue()):
        parts.append(f"## Compared with the statistic `{statistic.name}`\n\n{statistic.description}.\n")
        parts += [section(record) for record in th.catalogue() if record.statistic == statistic]
    return "\n".join(parts)


if __name__ == "__main__":
    (Path(__file__).parent.parent / "catalogue.md").write_text(page(), encoding="utf-8")
