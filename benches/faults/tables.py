"""Writes scores as Markdown."""

from collections import Counter
from collections.abc import Callable

from score import Score, Scores
from verdict import Grade

THREAD_GRADES = [Grade.RIGHT, Grade.UNKNOWN, Grade.WRONG]


def _row(label: str, scores: list[Score]) -> str:
    threads, causes = Counter(each.thread.grade for each in scores), Counter(each.cause.grade for each in scores)
    figures = [each.states_figure for each in scores if each.states_figure is not None]
    cells = [
        label,
        len(scores),
        *(threads[grade] for grade in THREAD_GRADES),
        *(causes[grade] for grade in Grade),
        f"{sum(figures)} of {len(figures)}" if figures else "",
    ]
    return "| " + " | ".join(map(str, cells)) + " |"


def _table(heading: str, scores: list[Score], label: Callable[[Score], str]) -> list[str]:
    columns = [
        heading,
        "Cases",
        *(f"Thread {grade.value}" for grade in THREAD_GRADES),
        *(f"Cause {grade.value}" for grade in Grade),
        "Figure stated",
    ]
    rows = [_row(name, [each for each in scores if label(each) == name]) for name in sorted(set(map(label, scores)))]
    return ["| " + " | ".join(columns) + " |", "|" + "---|" * len(columns), *rows, ""]


def _list(title: str, reasons: dict[str, str]) -> list[str]:
    items = [f"- `{name}`" + (f": {reason}" if reason else "") for name, reason in sorted(reasons.items())]
    return [f"## {title} ({len(items)})", "", *items, ""] if items else []


def markdown(scores: Scores) -> str:
    scored = scores.scored
    lines = [
        f"{len(scored)} cases were scored, and {len(scores.without_dump)} more left no dump.",
        "",
        *_table("Set", scored, lambda _: "all"),
        *_table("Bug", scored, lambda each: each.case.bug),
        *_table("Rule", scored, lambda each: each.rule),
    ]
    for grade in (Grade.WRONG, Grade.UNKNOWN, Grade.LESS_SPECIFIC):
        threads = {
            each.case.name: f"[{each.rule}] {each.thread.reason}" for each in scored if each.thread.grade is grade
        }
        causes = {each.case.name: each.cause.reason for each in scored if each.cause.grade is grade}
        lines += _list(f"Thread {grade.value}", threads) + _list(f"Cause {grade.value}", causes)
    return "\n".join(lines + _list("No dump", scores.without_dump)).rstrip()
