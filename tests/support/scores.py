"""Scores in a form that `pytest.approx` can compare."""


def measured(score):
    return {name: value for name, value in score.as_dict().items() if value is not None}
