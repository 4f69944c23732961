"""Makes GPU faults and hangs with known answers, and counts how often cudacore is right about them."""

import argparse
import sys
from pathlib import Path

from cases import Folder
from collect import collect
from generate import generate
from pack import pack
from score import ScoreError, score
from tables import markdown


def _absolute(text: str) -> Path:
    return Path(text).resolve()


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="faults", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, purpose: str) -> argparse.ArgumentParser:
        subparser = commands.add_parser(name, help=purpose, description=purpose)
        subparser.add_argument("folder", type=_absolute)
        return subparser

    generating = command("generate", "Write the programs of a set into a new folder.")
    generating.add_argument("--seed", type=int, required=True)
    generating.add_argument("--count", type=int, default=240)
    collecting = command("collect", "Compile and run the cases that have no dump yet. Needs nvcc and an sm_90 GPU.")
    collecting.add_argument("cudacore", type=_absolute, help="takes the host cores")
    collecting.add_argument("--jobs", type=int, default=8, help="cases that run at once")
    collecting.add_argument("--seconds", type=float, default=800, help="the limit for the whole set")
    command("pack", "Pack a set into archives of at most 15 MB.").add_argument("output", type=_absolute)
    scoring = command("score", "Print the counts as Markdown. The status is 1 if an answer is wrong.")
    scoring.add_argument("cudacore", type=_absolute)
    return parser


def main() -> int:
    arguments = _parser().parse_args()
    folder = Folder(arguments.folder)
    if arguments.command == "generate":
        generate(folder, arguments.seed, arguments.count)
    elif arguments.command == "collect":
        collect(folder, arguments.cudacore, arguments.jobs, arguments.seconds)
    elif arguments.command == "pack":
        for path in pack(folder, arguments.output):
            print(f"left out for lack of room: {path}", file=sys.stderr)
    else:
        scores = score(folder, arguments.cudacore)
        print(markdown(scores))
        return int(scores.has_wrong_answer)
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (OSError, ScoreError) as error:
        print(f"faults: {error}", file=sys.stderr)
        sys.exit(2)
