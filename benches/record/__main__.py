"""Measures what `cudacore run --record` costs a job, and checks what it reports. Needs nvcc and an sm_90 GPU."""

import argparse
import sys
from pathlib import Path

from cases import CASES
from check import check
from cost import WORKLOADS, cost
from processes import JobError


def _absolute(text: str) -> Path:
    return Path(text).resolve()


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="record", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, purpose: str, names: list[str], seconds: float) -> argparse.ArgumentParser:
        subparser = commands.add_parser(name, help=purpose, description=purpose)
        subparser.add_argument("--cudacore", type=_absolute, required=True, metavar="PATH")
        subparser.add_argument("--only", nargs="+", choices=names, default=names, metavar="NAME", help=", ".join(names))
        subparser.add_argument("--seconds", type=float, default=seconds, help="the limit for the whole run")
        return subparser

    measuring = command("cost", "Print times and memory as Markdown.", [each.name for each in WORKLOADS], 240)
    measuring.add_argument("--no-sanitizer", action="store_true", help="leave out compute-sanitizer")
    names = [each.name for each in CASES]
    checking = command("check", "Run healthy and crashing jobs. The status is 1 if any differs.", names, 95)
    checking.add_argument("--jobs", type=int, default=7, help="jobs that run at once")
    checking.add_argument("--keep", type=_absolute, metavar="DIR", help="keeps programs, dumps and reports there")
    return parser


def main() -> int:
    arguments = _parser().parse_args()
    if arguments.command == "cost":
        workloads = [each for each in WORKLOADS if each.name in arguments.only]
        passed = cost(arguments.cudacore, workloads, arguments.seconds, with_sanitizer=not arguments.no_sanitizer)
    else:
        cases = [each for each in CASES if each.name in arguments.only]
        passed = check(arguments.cudacore, cases, arguments.seconds, arguments.jobs, arguments.keep)
    return int(not passed)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (OSError, JobError) as error:
        print(f"record: {error}", file=sys.stderr)
        sys.exit(2)
