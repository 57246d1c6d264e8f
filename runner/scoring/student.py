"""Student's t distribution, from scipy, which is imported only when it is needed."""

# The Cornish-Fisher series for the critical value, about the normal's.
_SERIES = (1.959963985, 2.372271230, 2.822498616, 2.555849680, 1.589534053)


def two_sided_p(t: float, degrees: int) -> float:
    """The chance of a statistic at least as far from zero as `t`."""
    from scipy.special import stdtr

    return float(2 * stdtr(degrees, -abs(t)))


def critical_value(degrees: int) -> float:
    """The `t` whose two-sided p-value is 0.05."""
    # Every interval needs this, and importing scipy would add a fifth to the time of a cached rerun.
    if degrees >= 30:  # The series is good to seven places here.
        return sum(term / degrees**power for power, term in enumerate(_SERIES))
    from scipy.special import stdtrit

    return float(stdtrit(degrees, 0.975))
