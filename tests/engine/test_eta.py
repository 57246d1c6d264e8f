import pytest

from runner.engine.eta import AnswerRate


def estimates(moments):
    """The seconds left that each answer would show, with the true ones."""
    rate = AnswerRate()
    for done, now in enumerate(moments, 1):
        rate.add(now)
        if per_second := rate.per_second(now):
            yield (len(moments) - done) / per_second, moments[-1] - now


@pytest.mark.parametrize(
    "moments",
    [
        [30, 34, 37, *(38 + n / 4 for n in range(200))],
        [*(n / 1000 for n in range(900)), *(2 + n for n in range(100))],
        [5 * (n // 8) + n / 1000 for n in range(400)],
    ],
    ids=["a slow start", "stored replies first", "in bursts"],
)
def test_an_estimate_is_near_the_truth_from_when_it_first_shows(moments):
    shown = list(estimates(moments))
    assert shown[0][1] > 0.5 * (moments[-1] - moments[0])
    assert all(0.6 < left_s / true_s < 1.5 for left_s, true_s in shown if true_s > 20)


def test_a_few_answers_give_none():
    assert not list(estimates([10, 20, 30, 40, 50, 60]))
