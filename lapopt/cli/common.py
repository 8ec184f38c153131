"""Options and printing that the commands share."""

import json
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from lapopt.lap import Lap

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace earlier output.")]


def note(message: str) -> None:
    """Progress and remarks go to standard error, so that standard output holds only results."""
    print(message, file=sys.stderr, flush=True)


def lap_time(lap: "Lap", remark: str = "status") -> str:
    """The time with its error, and in brackets the summary's entry `remark`."""
    return f"lap time {lap.time:.3f} s ± {lap.error:.2g} s ({lap.summary[remark]})"


def warn_about(lap: "Lap") -> None:
    """Say what a user must know before trusting a lap."""
    from lapopt.output.comparison import cautions

    for caution in cautions(lap):
        note(f"warning: this lap {caution}")


def emit(result: Mapping[str, Any], as_json: bool, text: str | None = None) -> None:
    """Print a command's result: as JSON, as `text`, or else one line per key."""
    if as_json:
        print(json.dumps(result, allow_nan=False))
    elif text is not None:
        print(text)
    else:
        width = max(map(len, result))
        for key, value in result.items():
            print(f"{key:<{width}}  {f'{value:.6g}' if isinstance(value, float) else value}")
