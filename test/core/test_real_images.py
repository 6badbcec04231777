"""Guards what only photographs can show. The bounds are loose: the suite has the figures."""

from functools import partial

from discofloc_ros import Localizer, Settings, open_map
from discofloc_ros.tools.evaluation.protocol import evaluate
from discofloc_ros.tools.evaluation.runs import measure
from discofloc_ros.tools.evaluation.trials import Subject


def test_a_real_drive_is_localized_from_no_prior_and_never_wrongly(freiburg, model):
    localizer = Localizer(open_map(freiburg.path / "plan.yaml"), model)
    truth = freiburg.true_poses(numbers := range(300, 430))
    for shot in freiburg.shots(numbers):
        estimate = localizer.process(shot.frame)
        error_m = estimate.base_in_map.pose.distance_to(truth[shot.number])
        assert not estimate.localized or error_m < 0.6
    assert estimate.localized


def test_the_dpm_places_more_single_photographs_than_rays_alone(freiburg, model):
    table, numbers = open_map(freiburg.path / "plan.yaml"), range(50, 900, 10)
    subjects = [
        Subject(table, settings, numbers, freiburg.true_poses(numbers))
        for settings in (Settings(), Settings(disambiguation_weight=0))
    ]
    source = partial(measure, freiburg.shots(numbers), model, Settings())
    both, rays_alone = (m["recall_1m"].hits for m in evaluate(subjects, ["recall"], source, model))
    assert both >= 17
    assert both >= rays_alone + 6
