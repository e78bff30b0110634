"""The `simstudy` command: picks a subcommand, and turns mistakes into a few plain lines."""

import errno
import io
import os
import signal
import sys
import traceback
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from simstudy.core.errors import UsageError, unknown

# Each command is the module of its name, imported only when it is used.
_COMMANDS = {
    "run": ("(experiment=NAME | FILE.yaml) [KEY=VALUE ...]", "compute what is missing, and report"),
    "report": ("(DIR | FILE) [KEY=VALUE ...]", "tables, plots and a report from stored rows"),
    "estimate": ("DATA (experiment=NAME | FILE.yaml) ...", "apply a study's estimators to a file"),
    "replay": ("DIR estimator=E n=N replication=R [--pdb]", "rerun one call, with its traceback"),
    "status": ("DIR", "progress, failures and Slurm tasks"),
    "list": ("[GROUP]", "the built-in experiments, DGPs, estimators and learners"),
    "new": ("NAME", "write a starter study that runs"),
}
_OWN = str(Path(__file__).parents[1])


class Terminated(KeyboardInterrupt):
    pass


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    for name in ("SIGTERM", "SIGHUP"):
        if signal.getsignal(getattr(signal, name, signal.SIGINT)) is signal.SIG_DFL:
            signal.signal(getattr(signal, name), _terminate)
    try:
        return _dispatch(arguments)
    except UsageError as mistake:
        return _fail(f"error: {mistake}", 2)
    except KeyboardInterrupt as stop:
        resume = " Finished work is stored: the same command goes on." * (arguments[:1] == ["run"])
        return _fail(f"Stopped.{resume}", 143 if isinstance(stop, Terminated) else 130)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except Exception as failure:
        return _fail(_explained(failure), 1)


def _dispatch(arguments: list[str]) -> int:
    if not arguments or arguments[0] in ("-h", "--help", "help"):
        print(_overview())
        return 0
    command, *rest = arguments
    if command in ("-V", "--version"):
        from importlib.metadata import version

        print(f"simstudy {version('simstudy')}")
        return 0
    if command not in _COMMANDS:
        raise UsageError(unknown("command", command, _COMMANDS))
    module = import_module(f"simstudy.cli.{command}")
    if "-h" in rest or "--help" in rest:
        print(f"usage: simstudy {command} {_COMMANDS[command][0]}\n\n{module.__doc__}")
        return 0
    return module.main(rest)


def _overview() -> str:
    lines = [f"  {name} {usage}\n      {does}" for name, (usage, does) in _COMMANDS.items()]
    return (
        "usage: simstudy COMMAND ...\n\n"
        "Monte Carlo simulation studies of statistical estimators.\n\n"
        + "\n".join(lines)
        + "\n\nStart with `simstudy new my_study` or `simstudy run experiment=book`.\n"
        "`simstudy COMMAND --help` lists a command's keys."
    )


def _explained(failure: Exception) -> str:
    """A disk's complaint in a line; an error in the user's code from their first frame on."""
    if isinstance(failure, OSError) and failure.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return (
            f"error: The disk is full ({failure.strerror}). What was stored is safe: free some "
            "space and give the same command again."
        )
    report = traceback.TracebackException.from_exception(failure)
    theirs = [
        frame
        for frame in report.stack
        if not frame.filename.startswith((_OWN, "<", sys.base_prefix + os.sep + "lib"))
        and "site-packages" not in frame.filename
    ]
    if theirs or isinstance(failure, SyntaxError):
        report.stack[:] = theirs
    elif isinstance(failure, OSError) and failure.filename:
        return f"error: {failure.strerror}: {failure.filename}"
    return "".join(report.format()).rstrip()


def _fail(text: str, code: int) -> int:
    print(text, file=sys.stderr)
    return code


def _terminate(*_: Any) -> None:
    raise Terminated
