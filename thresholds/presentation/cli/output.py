"""What commands print: JSON or prose on stdout, progress on stderr. Users' text is never markup."""

import json
import re
import shutil
import sys
import textwrap
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from thresholds.basics.progress import Progress
from thresholds.basics.results import jsonable

#: The exit status that goes with each verdict.
STATUS = {"proved": 0, "safe": 0, "refuted": 1, "undefined": 1, "unsafe": 1, "undecided": 3}

#: Control characters in a label could move the cursor or retitle the terminal.
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_NUMERIC = re.compile(r"[-+<>≤≥~ \[]*(?:[0-9.]|inf).*|-?")


def _printable(text: object) -> str:
    return _CONTROL.sub(" ", str(text))


def _width() -> int:
    return min(shutil.get_terminal_size((80, 24)).columns, 110)


def emit(result: Any, as_json: bool, render: Callable[[Any], None] | None = None) -> None:
    """Print `result` as one JSON object, or else through `render`; by default, as its summary."""
    if as_json:
        print(json.dumps(jsonable(result), allow_nan=False))
    elif render is None:
        say(result.summary())
    else:
        render(result)


def say(text: str = "", *, indent: str = "", wrap: bool = True) -> None:
    """Print a paragraph, its later lines indented. Pass `wrap=False` for a line that users will copy."""
    text = _printable(text)
    if wrap:
        text = textwrap.fill(
            text, _width(), subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
        )
    print(text)


def say_argument(lines: Iterable[str], margin: str = "") -> None:
    """Print the lines of a proof. A line that wraps stays further in than its own start."""
    for line in (margin + line for line in lines):
        say(line, indent=" " * (len(line) - len(line.lstrip()) + 4))


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table that fits the terminal. Numbers are set flush right, and are never cut or wrapped."""
    from rich import box
    from rich.cells import cell_len
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    cells = [[_printable(cell) for cell in row] for row in rows]
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    full, least = [], []
    for title, *column in zip(map(_printable, header), *cells, strict=True):
        numeric = all(_NUMERIC.fullmatch(cell) for cell in column)
        pieces = title.split() + (column if numeric else " ".join(column).split())
        full.append(max(map(cell_len, [title, *column])))
        least.append(max(map(cell_len, pieces), default=0))
        grid.add_column(Text(title), justify="right" if numeric else "left", min_width=least[-1])
    for row in cells:
        grid.add_row(*map(Text, row))
    gaps = len(header) - 1
    # Close up the columns where that alone makes them fit, or where even wrapped text would not fit.
    if sum(full) + gaps <= _width() < sum(full) + 2 * gaps or sum(least) + 2 * gaps > _width():
        grid.padding = (0, 0)
    console = Console(width=max(_width(), sum(least) + gaps))
    with console.capture() as capture:
        console.print(grid, crop=False)
    print("\n".join(line.rstrip() for line in capture.get().splitlines()))


@contextmanager
def progress_bar(label: str) -> Iterator[Progress]:
    """Yield a progress callback. A bar appears on a terminal once the work has taken half a second."""
    started, bar = time.monotonic(), None
    with ExitStack() as stack:

        def report(done: int, total: int) -> None:
            nonlocal bar
            if bar is None and time.monotonic() - started > 0.5 and sys.stderr.isatty():
                import rich.console
                import rich.progress

                console = rich.console.Console(stderr=True)
                bar = stack.enter_context(
                    rich.progress.Progress(console=console, transient=True, redirect_stdout=False)
                )
                bar.add_task(label)
            if bar is not None:
                bar.update(bar.task_ids[0], completed=done, total=total)

        yield report


def save_plot(result: Any, path: Path | None, **options: Any) -> None:
    """Draw `result` into the file `path`, if one was asked for."""
    if path is not None:
        from thresholds.presentation.plots.canvas import save

        save(result, path, **options)
