"""The statistics, against scipy and against simulation."""

import numpy as np
import pytest
from scipy import stats

from runner.codes import load_vocabulary
from runner.scoring.bootstrap import Estimate, estimate, f1_terms, ratio, resample
from runner.scoring.counts import Gold, pooled
from runner.scoring.paired import difference, holm
from runner.scoring.precision import cases_needed, checkpoints, half_width
from runner.scoring.student import critical_value, two_sided_p
from tests.rigs.population import answer, make_cases
from tests.rigs.stopping import micro_f1, spread, trial


def simulated(cases, seed, recall=0.4):
    chance = np.random.default_rng(seed)
    gold = chance.integers(5, 30, cases)
    tp = chance.binomial(gold, chance.beta(6 * recall, 6 * (1 - recall), cases))
    return np.stack([tp, chance.poisson(7, cases), gold - tp], axis=1)


def micro(tp, fp, fn, axis=-1):
    return 2 * tp.sum(axis) / (2 * tp.sum(axis) + fp.sum(axis) + fn.sum(axis))


def names(size, prefix="p"):
    return [f"{prefix}{number}" for number in range(size)]


def interval(counts, patients):
    return estimate(ratio(resample(patients, f1_terms(counts))), len(set(patients)))


def paired(a, b, patients):
    figures = ratio(resample(patients, f1_terms(np.stack([a, b], axis=1))))
    differing = int((a != b).any(axis=1).sum())
    return difference(figures[:, 0] - figures[:, 1], patients=len(patients), differing=differing)


@pytest.mark.parametrize("degrees", [1, 2, 7, 30, 999, 100_000])
def test_students_t_matches_scipy(degrees):
    for t in (0, 0.01, -0.5, 1.7, 1.75, 1.96, 3, 8, 20):
        assert two_sided_p(t, degrees) == pytest.approx(2 * stats.t.sf(abs(t), degrees), rel=1e-6, abs=0)
    assert critical_value(degrees) == pytest.approx(stats.t.ppf(0.975, degrees))


def test_the_interval_matches_scipys_bootstrap():
    counts = simulated(300, 1)
    expected = stats.bootstrap(tuple(counts.T), micro, paired=True, method="percentile", rng=0)
    found = interval(counts, names(300))
    assert found.value == pytest.approx(micro(*counts.T))
    assert found.ci == pytest.approx(tuple(expected.confidence_interval), abs=0.2 * expected.standard_error)


def test_copies_of_a_patients_case_do_not_narrow_the_interval():
    counts = simulated(60, 2)
    assert interval(np.tile(counts, (5, 1)), names(60) * 5) == interval(counts, names(60))
    assert (
        np.ptp(interval(np.tile(counts, (5, 1)), names(300)).ci) < np.ptp(interval(counts, names(60)).ci) / 2
    )


def test_the_order_of_cases_does_not_matter():
    counts = simulated(300, 3)
    assert interval(counts[::-1], names(300)[::-1]) == interval(counts, names(300))


def test_few_patients_give_no_interval_and_none_gives_no_figure():
    assert interval(np.array([[1, 1, 1], [1, 1, 1]]), ["p", "p"]) == Estimate(0.5)
    assert interval(np.zeros((0, 3)), []) == Estimate()
    assert interval(simulated(100, 1), names(5) * 20).ci is None
    assert paired(simulated(5, 1), simulated(5, 2), names(5)).ci is None
    assert interval(simulated(6, 1), names(6)).ci and paired(simulated(6, 1), simulated(6, 2), names(6)).ci


@pytest.mark.parametrize("counts", [(0, 2, 3), (3, 0, 0), (1, 2, 4)])
def test_patients_who_all_score_alike_give_no_interval_and_do_not_keep_a_task_going(counts):
    alike = np.tile(counts, (100, 1))
    assert interval(alike, names(100)).ci is None
    assert paired(alike, np.tile([1, 1, 1], (100, 1)), names(100)).ci is None
    assert half_width([counts] * 100, names(100), target=0.02) == 0


@pytest.mark.parametrize("patients", [6, 10, 100])
def test_intervals_hold_the_truth_about_95_times_in_100(patients):
    truth = micro(*simulated(200_000, 0).T)
    found = [interval(simulated(patients, seed), names(patients, f"{seed}-")).ci for seed in range(1, 401)]
    assert 0.91 <= np.mean([low <= truth <= high for low, high in found]) <= 0.985


def test_the_paired_test_matches_scipys_permutation_test_and_bootstrap():
    a, b = simulated(200, 4, 0.43), simulated(200, 5)
    both = np.concatenate([a, b])

    def gap(first, second, axis=-1):
        return micro(*np.moveaxis(both[first], -1, 0)) - micro(*np.moveaxis(both[second], -1, 0))

    sides = (np.arange(200), np.arange(200, 400))
    permuted = stats.permutation_test(sides, gap, permutation_type="samples", n_resamples=5000, rng=0)
    booted = stats.bootstrap(sides, gap, paired=True, method="percentile", n_resamples=5000, rng=0)
    found = paired(a, b, names(200))
    assert found.value == pytest.approx(permuted.statistic)
    assert 0.005 < permuted.pvalue < 0.5
    assert found.p == pytest.approx(permuted.pvalue, rel=0.3)
    assert found.ci == pytest.approx(tuple(booted.confidence_interval), abs=0.2 * booted.standard_error)


def test_equal_models_differ_about_5_times_in_100():
    trials = [paired(simulated(40, 2 * n), simulated(40, 2 * n + 1), names(40, f"{n}-")) for n in range(500)]
    assert 0.02 <= np.mean([each.p < 0.05 for each in trials]) <= 0.075


def test_a_lead_on_few_patients_gets_the_exact_p_value():
    right, wrong = np.tile([3, 0, 0], (4, 1)), np.tile([0, 3, 3], (4, 1))
    assert paired(right, wrong, names(4)).p == stats.binomtest(4, 4).pvalue
    assert paired(right, right, names(4)).p == 1


def test_holm_matches_a_worked_example():
    # In order, 0.005 x 5, 0.01 x 4, 0.03 x 3, then 0.04 x 2 raised to the one before it, and 0.9 x 1.
    assert holm([0.04, 0.01, 0.9, 0.03, 0.005]) == pytest.approx([0.09, 0.04, 0.9, 0.09, 0.025])
    assert holm([0.7, 0.8]) == [1, 1]


def test_checkpoints_are_at_100_and_then_every_25():
    assert list(checkpoints(175)) == [100, 125, 150]
    assert list(checkpoints(100)) == []


def test_half_width_is_the_larger_arm_and_its_shortcut_never_changes_a_decision():
    counts, patients = simulated(400, 6), [f"p{number // 2}" for number in range(400)]
    for size in checkpoints(400):
        found = interval(counts[:size], patients[:size])
        width = half_width(counts[:size].tolist(), patients[:size])
        assert width == max(found.value - found.ci[0], found.ci[1] - found.value)
        for target in (0.01, 0.02, 0.025, 0.03, width):
            quick = half_width(counts[:size].tolist(), patients[:size], target=target)
            assert (quick <= target) == (width <= target)


def test_the_cases_of_few_patients_never_stop_a_task():
    assert half_width([(1, 1, 1)] * 100, names(5) * 20) == 1


def test_cases_needed_is_a_later_checkpoint_that_does_not_overshoot():
    assert cases_needed(0.04, 100, 0.02) == 375  # The square law says 400.
    assert cases_needed(0.0201, 200, 0.02) == 225
    assert cases_needed(0.019, 200, 0.02) == 200


def test_the_stopping_rule_saves_most_cases_and_keeps_its_promise():
    vocabulary = load_vocabulary("diagnoses")
    counts = [
        pooled(Gold(it["gold"]["diagnoses"], vocabulary).count(answer(it), 0)) for it in make_cases(1500)
    ]
    trials = [trial(counts, size=1081, target=0.02, seed=seed) for seed in range(40)]
    held = 0
    for ended in trials:
        (low, high), score = ended.interval, micro_f1(ended.counts[: ended.used])
        assert max(score - low, high - score) <= 0.02 and ended.used <= ended.bought
        held += low <= micro_f1(ended.counts) <= high
    used = sum(ended.used for ended in trials) / 40
    assert held >= 36 and used < 1081 / 4
    assert used == pytest.approx((1.96 * spread(counts) / 0.02) ** 2, rel=0.2)
