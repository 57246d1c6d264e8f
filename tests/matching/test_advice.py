from runner.matching.advice import not_clinical


def test_advice_is_told_from_things_that_have_codes():
    assert all(
        map(not_clinical, ["Monitor closely", "Follow up in 2 weeks", "N/A", "Supportive care", "..."])
    )
    assert not any(map(not_clinical, ["Monitor potassium", "Hypertension", "Differential", "PTT"]))
