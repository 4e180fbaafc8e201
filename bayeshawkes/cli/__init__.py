"""The `bayeshawkes` command: arguments in, calls out. Heavy libraries load only in the command that needs them."""

import argparse
import atexit
import gc
import os
import shlex
import sys
from collections.abc import Sequence
from importlib.metadata import version
from typing import NoReturn

from ..interrupts import prompt_interrupts
from . import activity, fit, report, simulate, study
from .output import add_json_option, remark
from .reading import add_instrument_option, add_reading_options, add_type_option, show_events

BAD_INPUT, BAD_USAGE, INTERRUPTED = 1, 2, 130


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(BAD_USAGE, f"{self.prog}: {message} (see --help)\n")


def _parser(words: Sequence[str] | None = None) -> argparse.ArgumentParser:
    """Given the `words` to parse, only their command gets its options, whose defaults take imports."""
    parser = _Parser(prog="bayeshawkes", description="Bayesian inference for trade times.")
    parser.add_argument("--version", action="version", version=f"bayeshawkes {version('bayeshawkes')}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, run, add_options, purpose in [
        ("demo", fit.demo, [fit.add_options], "run the whole job on simulated trades"),
        (
            "events",
            show_events,
            [add_type_option, add_instrument_option, add_reading_options],
            "say what was read and how it was cleaned",
        ),
        (
            "fit",
            fit.fit,
            [fit.add_options, add_type_option, add_instrument_option, add_reading_options],
            "fit, test and compare kernels",
        ),
        ("study", study.study, [study.add_options, add_reading_options], "fit and compare over many windows"),
        (
            "activity",
            activity.activity,
            [activity.add_options, add_reading_options],
            "measure gaps, counts and the spectrum",
        ),
        ("report", report.report, [report.add_options], "write the HTML report of saved results"),
        ("simulate", simulate.simulate, [simulate.add_options], "write simulated trades as a CSV that fit reads"),
    ]:
        command = commands.add_parser(name, help=purpose, description=f"{purpose[0].upper()}{purpose[1:]}.")
        command.set_defaults(run=run)
        if words is None or name in words:
            for add in [*add_options, add_json_option]:
                add(command)
    return parser


def _give_up() -> None:
    """No file is open during a long compiled call, so there is nothing to clean up."""
    remark("interrupted")
    os._exit(INTERRUPTED)


def main(argv: Sequence[str] | None = None) -> int:
    words = sys.argv[1:] if argv is None else argv
    # At exit Python would search all that the libraries hold for cycles, which is a tenth of a short command.
    atexit.register(gc.freeze)
    try:
        args = _parser(words).parse_args(words)
        args.command = shlex.join(["bayeshawkes", *words])
        with prompt_interrupts(_give_up):
            return args.run(args)
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return BAD_INPUT
    except (ValueError, OSError) as error:
        remark(error)
        return BAD_INPUT
    except KeyboardInterrupt:
        remark("interrupted")
        return INTERRUPTED
