from types import SimpleNamespace

import pytest

from recalld_index import second_core


@pytest.fixture
def runs(monkeypatch):
    """Says which of some runs got two cores, on a clock that moves only by the seconds given."""
    clock = SimpleNamespace(wall=0.0, cpu=0.0)
    monkeypatch.setattr(
        second_core, "time", SimpleNamespace(monotonic=lambda: clock.wall, thread_time=lambda: clock.cpu)
    )
    chooser = second_core.SecondCore()

    def run(count, *, on_one=0.01, on_two, busy=False):
        choices = []
        for _ in range(count):
            with chooser.offer(tokens=50, busy=busy) as two_cores:
                clock.wall += on_two if two_cores else on_one
                clock.cpu += 0.01
            choices.append(two_cores)
        return choices

    return run


def test_two_free_cores_are_used_once_one_has_been_timed(runs):
    assert runs(5, on_two=0.007) == [False, True, True, True, True]


def test_a_machine_that_is_crowded_from_the_start_gets_few_tries_until_it_is_free(runs):
    assert 0 < sum(runs(500, on_one=0.02, on_two=0.025)) < 25
    assert all(runs(200, on_two=0.007)[110:])


def test_the_second_core_is_left_to_a_document(runs):
    assert not any(runs(5, on_two=0.007, busy=True))
