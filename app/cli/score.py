"""`undula score`: the score of something recorded."""

from pathlib import Path

from undula.app.cli.output import JsonFlag, print_json, warn
from undula.app.cli.scores import print_scores


def score(
    run: Path, /, *, settle: float | None = None, period: float | None = None, json: JsonFlag = False
) -> None:
    """Score a recorded run, even one that was cut short.

    Args:
        run: The run's folder.
        settle: The seconds at the start to leave out. By default, as the run was set up.
        period: The seconds in one cycle. By default, the gait's.
    """
    from undula.app.snake.playing import score_run
    from undula.runs.folder import read_run

    recorded = read_run(run)
    if recorded.outcome.status != "completed":
        why = recorded.outcome.reason or "it was killed, or is still going"
        warn(f"{run} did not finish ({why}). The score covers the whole cycles that it recorded.")
    result = score_run(recorded, settle_s=settle, period_s=period)
    if json:
        print_json(result.as_dict())
    else:
        print_scores([(str(run), result)])
