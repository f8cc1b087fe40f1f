"""`list` and `show`: the thresholds, and what each promises."""

from typing import Annotated, Any

import typer

from thresholds.presentation.cli.options import Json, Settings, ThresholdArgument, read_settings
from thresholds.presentation.cli.output import emit, say, table


def list_thresholds(as_json: Json = False) -> None:
    """List the thresholds.

    Example: thresholds list
    """
    from thresholds.formulas.catalogue import catalogue

    def render(_: object) -> None:
        rows = [(r.id, ", ".join(r.aliases), r.valid_for) for r in catalogue()]
        table(("id", "alias", "proved for arms that are"), rows)
        say()
        say("`thresholds show ID` gives the formula, its statistic and its source.")

    emit({"thresholds": catalogue()}, as_json, render)


def show(
    threshold: ThresholdArgument,
    expand: Annotated[bool, typer.Option("--expand", help="Add the split and the asymptotics.")] = False,
    settings: Settings = None,
    as_json: Json = False,
) -> None:
    """Show a threshold's formula and guarantee.

    Example: thresholds show kk --expand
    """
    from thresholds.formulas.resolve import resolve

    record = resolve(threshold, read_settings(settings))
    emit({**record.to_dict(), **(_expansion(record) if expand else {})}, as_json, _render)


def _expansion(record: Any) -> dict[str, Any]:
    from thresholds.basics.errors import DomainError
    from thresholds.formulas.algebra import expand_logs
    from thresholds.formulas.asymptotics import confidence_ratio
    from thresholds.formulas.printing import text

    def attempt(derive: Any, *arguments: Any) -> Any:
        try:
            return derive(*arguments)
        except DomainError:
            return None

    # A long closed form is held as one named function.
    written_out = record.expr.definition(*record.expr.args) if hasattr(record.expr, "definition") else None
    split, ratio = attempt(record.split), attempt(confidence_ratio, record)
    limits = {name: attempt(record.asymptotic, name) for name in ("delta", "t", "K")}
    return {
        "expanded": text(expand_logs(record.expr) if written_out is None else written_out),
        "parts": split and {name: text(part) for name, part in split.parts.items()},
        "asymptotic": {name: None if terms is None else text(terms) for name, terms in limits.items()},
        "confidence_ratio": None if ratio is None else text(ratio),
    }


def _render(record: dict[str, Any]) -> None:
    def line(label: str, text: str | None, wrap: bool = True) -> None:
        if text != "":
            say(f"{label:<14}{'none found' if text is None else text}", indent=" " * 14, wrap=wrap)

    say(f"{record['title']} ({', '.join([record['id'], *record['aliases']])})")
    line("formula", record["formula"], wrap=False)
    line("LaTeX", record["latex"], wrap=False)
    line("with", ", ".join(f"{name} = {value}" for name, value in record["settings"].items()))
    line("guarantee", record["guarantee"])
    line("arms", record["arms"] if record["proven"] else "")
    line("statistic", record["statistic"])
    line("units", record["clock"])
    line("source", record["source"])
    line("note", record["note"])
    if "expanded" in record:
        say()
        line("expanded", record["expanded"])
        for name, part in (record["parts"] or {"parts": None}).items():
            line(name, part)
        say()
        for name, terms in record["asymptotic"].items():
            line(f"{name} -> {0 if name == 'delta' else 'oo'}", terms)
        if record["confidence_ratio"] is not None:
            say(f"So beta / ln(1/delta) tends to {record['confidence_ratio']} as delta -> 0.")


COMMANDS = {"list": list_thresholds, "show": show}
