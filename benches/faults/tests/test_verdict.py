"""The grades that made-up reports get against made-up answers."""

import unittest

from verdict import Grade, Json, judge_cause, judge_thread, states_figure


def answer(**changes: object) -> Json:
    """In a 2 x 2 grid of 8 x 4 blocks, threads 9 and 10 of block 2 are guilty."""
    return {
        "grid": [2, 2, 1],
        "block": [8, 4, 1],
        "guilty": [
            {"block": 2, "thread": 9, "addresses": [["0x7000", 256, 3]]},
            {"block": 2, "thread": 10, "addresses": [["0x9000", 0, 1]]},
        ],
        "access_bytes": 4,
        "in_shared_memory": False,
        "causes": ["past_end"],
        "less_specific": [],
        "figure": None,
    } | changes


def threads(first: int, last: int, block: int = 2) -> list[Json]:
    return [
        {"block": [block % 2, block // 2, 0], "first": [first % 8, first // 8, 0], "last": [last % 8, last // 8, 0]}
    ]


def because(code: str, text: str = "") -> Json:
    return {"why": {"code": code, "text": text, "certainty": "inferred"}}


class FaultThread(unittest.TestCase):
    def grade(self, address: str | None = None, truth: Json | None = None, **gpu: object) -> Grade:
        return judge_thread({"address": address, "gpu": gpu}, truth or answer(), hangs=False).grade

    def test_some_or_all_of_the_guilty_are_right(self) -> None:
        self.assertIs(self.grade(guilty=threads(10, 10)), Grade.RIGHT)
        self.assertIs(self.grade(guilty=threads(9, 10)), Grade.RIGHT)

    def test_one_innocent_thread_is_wrong(self) -> None:
        self.assertIs(self.grade(guilty=threads(9, 11)), Grade.WRONG)
        self.assertIs(self.grade(guilty=threads(9, 9) + threads(9, 9, block=1)), Grade.WRONG)

    def test_the_address_must_be_one_of_the_first_threads(self) -> None:
        for address in ("0x7000", "0x7200", "0x7203"):
            self.assertIs(self.grade(address, guilty=threads(9, 10)), Grade.RIGHT, address)
        for address in ("0x6fff", "0x7004", "0x7300", "0x9000", "0x1007000"):
            self.assertIs(self.grade(address, guilty=threads(9, 10)), Grade.WRONG, address)

    def test_a_copy_takes_any_address_in_its_range(self) -> None:
        copy = answer(access_bytes=4096)
        self.assertIs(self.grade("0x9fff", copy, guilty=threads(10, 10)), Grade.RIGHT)
        self.assertIs(self.grade("0xa000", copy, guilty=threads(10, 10)), Grade.WRONG)

    def test_a_shared_address_may_be_generic(self) -> None:
        shared = answer(in_shared_memory=True)
        self.assertIs(self.grade("0x7f1200009000", shared, guilty=threads(10, 10)), Grade.RIGHT)
        self.assertIs(self.grade("0x7f1200009400", shared, guilty=threads(10, 10)), Grade.WRONG)

    def test_naming_none_is_unknown(self) -> None:
        self.assertIs(self.grade(guilty=[], suspects=[]), Grade.UNKNOWN)
        self.assertIs(self.grade(guilty=[], suspects=threads(0, 31)), Grade.UNKNOWN)

    def test_innocent_suspects_are_wrong_unless_the_guilty_may_have_exited(self) -> None:
        self.assertIs(self.grade(suspects=threads(0, 8), evidence="no address stands out"), Grade.WRONG)
        self.assertIs(self.grade(suspects=threads(0, 8), evidence="it can be one that has exited"), Grade.UNKNOWN)


class HangThread(unittest.TestCase):
    def grade(self, block: list[int] | None, guilty: list[Json]) -> Grade:
        return judge_thread({"gpu": {"block": block, "guilty": guilty}}, answer(), hangs=True).grade

    def test_the_threads_at_the_first_barrier_are_right(self) -> None:
        self.assertIs(self.grade([0, 1, 0], threads(9, 10)), Grade.RIGHT)

    def test_threads_that_are_only_held_up_are_wrong(self) -> None:
        self.assertIs(self.grade([0, 1, 0], threads(0, 31)), Grade.WRONG)

    def test_a_block_that_is_not_stuck_is_wrong(self) -> None:
        self.assertIs(self.grade([1, 0, 0], []), Grade.WRONG)
        self.assertIs(self.grade([1, 0, 0], threads(9, 10)), Grade.WRONG)

    def test_no_threads_is_unknown(self) -> None:
        self.assertIs(self.grade(None, []), Grade.UNKNOWN)
        self.assertIs(self.grade([0, 1, 0], []), Grade.UNKNOWN)


class Cause(unittest.TestCase):
    def grade(self, crash: Json, truth: Json, has_host_core: bool = False) -> Grade:
        return judge_cause(crash, truth, has_host_core).grade

    def test_no_claim_is_unknown(self) -> None:
        for crash in ({}, {"why": None}, because("unmapped")):
            self.assertIs(self.grade(crash, answer()), Grade.UNKNOWN)

    def test_a_negative_index_is_no_overflow(self) -> None:
        negative = answer(causes=["before_start"])
        self.assertIs(self.grade(because("before_start"), negative), Grade.RIGHT)
        self.assertIs(self.grade(because("index_overflow"), negative), Grade.WRONG)

    def test_where_an_overflow_lands_is_less_specific(self) -> None:
        overflow = answer(causes=["before_start", "index_overflow"], less_specific=["before_start"])
        self.assertIs(self.grade(because("index_overflow"), overflow), Grade.RIGHT)
        self.assertIs(self.grade(because("before_start"), overflow), Grade.LESS_SPECIFIC)
        self.assertIs(self.grade(because("past_end"), overflow), Grade.WRONG)

    def test_a_host_core_raises_the_bar_for_a_host_pointer(self) -> None:
        host = answer(causes=["bad_pointer", "host_pointer"])
        self.assertIs(self.grade(because("bad_pointer"), host), Grade.RIGHT)
        self.assertIs(self.grade(because("bad_pointer"), host, has_host_core=True), Grade.LESS_SPECIFIC)


class Figure(unittest.TestCase):
    def test_only_the_whole_number_counts(self) -> None:
        for text, stated in {"lacks 32 arrivals": True, "is 32.": True, "320 or 0x32, int32, -32, 32.5": False}.items():
            self.assertIs(states_figure(because("past_end", text), answer(figure=32)), stated, text)

    def test_a_negative_figure_needs_its_sign(self) -> None:
        self.assertIs(states_figure(because("before_start", "index -1 was loaded"), answer(figure=-1)), True)
        self.assertIs(states_figure(because("before_start", "parameter 1"), answer(figure=-1)), False)

    def test_a_case_without_a_figure_is_not_counted(self) -> None:
        self.assertIsNone(states_figure(because("past_end", "32"), answer()))
        self.assertIs(states_figure({"why": None}, answer(figure=32)), False)
