import numpy as np
import pytest

from discofloc_ros.core.constants import FITTED
from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.core.tracking.hypothesis import Hypothesis, LogRatio
from discofloc_ros.core.tracking.trust import Trust
from discofloc_ros.core.trouble import Trouble

NEEDED = round(FITTED.trust.evidence_needed_nats)


def drive(trust, updates, agreement=1.0, mass=1.0, log_scale=0.0, scale_sigma=0.01):
    """`localized` after each update of 1 nat."""
    flags = []
    for _ in range(updates):
        trust.note(LogRatio(agreement, 1.0))
        trust.judge(Hypothesis(Pose(), log_scale, np.eye(4) * scale_sigma**2, FITTED), mass, mass)
        flags.append(trust.localized)
    return flags


def test_a_place_that_has_won_must_still_last():
    assert drive(Trust(), 100).index(True) == NEEDED


@pytest.mark.parametrize("flaw", [{"mass": 0.97}, {"agreement": 0.7}, {"log_scale": -0.15}])
def test_no_length_of_driving_makes_up_for_a_rival_a_poor_fit_or_a_wrong_scale(flaw):
    assert not any(drive(Trust(), 500, **flaw))


def test_a_fix_outlasts_a_few_bad_images_but_not_many():
    trust = Trust.given()
    assert all(drive(trust, NEEDED) + drive(trust, 4, agreement=-0.2) + drive(trust, 10))
    assert not drive(trust, 10, agreement=-0.2)[-1]
    assert trust.trouble is Trouble.MISMATCH


def test_a_proven_place_resumes_as_soon_as_its_rival_is_gone():
    trust = Trust()
    drive(trust, 2 * NEEDED)
    assert drive(trust, 1, mass=0.5) + drive(trust, 1, mass=0.95) == [False, False]
    assert trust.trouble is Trouble.AMBIGUOUS
    assert drive(trust, 1) == [True]


def test_an_initial_pose_that_was_doubted_must_prove_itself_like_any_place():
    trust = Trust.given()
    assert drive(trust, 2) + drive(trust, 1, mass=0.5) == [True, True, False]
    assert drive(trust, 100).index(True) == NEEDED - 3


def test_after_a_cut_the_old_record_does_not_vouch_for_the_place():
    right, wrong = Trust.given(), Trust.given()
    for trust in (right, wrong):
        drive(trust, 200)
        trust.interrupt()
    assert drive(right, 30).index(True) == FITTED.trust.probation_nats - 1
    assert not any(drive(wrong, 30, agreement=0.6))


def test_a_leader_that_falls_makes_the_next_place_wait_longer():
    leader, passing = Trust(), Trust()
    drive(leader, NEEDED - 1), drive(passing, 3)
    assert drive(passing.for_another_place(), 200).index(True) == NEEDED
    assert drive(leader.for_another_place(), 200).index(True) > 1.4 * NEEDED


def test_no_fix_while_the_mirrored_map_fits_better():
    trust = Trust(mirror_lead_nats=10.0)
    assert not any(drive(trust, 200))
    assert trust.trouble is Trouble.MIRRORED


def test_a_fix_takes_longer_while_the_mirrored_map_fits_as_well():
    assert drive(Trust(mirror_lead_nats=-5.0), 200).index(True) == NEEDED
    assert drive(Trust(mirror_lead_nats=0.0), 200).index(True) > 1.4 * NEEDED


def test_recall_proves_a_place_at_once_but_only_the_plan_confirms_it():
    rules, trust = FITTED.recall, Trust()
    trust.note_recall(rules.proving_score - 1, 1.0, rules)
    assert not any(drive(trust, 2))
    trust.note_recall(rules.proving_score, 1.0, rules)
    assert not any(drive(trust, 1, mass=0.9))
    assert all(drive(trust, 2)) and not trust.confirmed
    assert all(drive(trust, NEEDED // 3)) and trust.confirmed
    assert not drive(trust, 30, agreement=0)[-1] and not trust.confirmed


def test_a_small_error_of_scale_gives_no_fix_while_only_the_prior_keeps_it_small():
    assert not any(drive(Trust(), 2 * NEEDED, log_scale=0.045, scale_sigma=0.025))
    assert any(drive(Trust(), 2 * NEEDED, log_scale=0.045, scale_sigma=0.015))


def test_a_mirror_image_that_was_ahead_must_fall_well_back_before_a_fix():
    trust = Trust()
    for lead_nats, is_fixed in ((4.0, False), (1.9, False), (0.0, True)):
        trust.mirror_lead_nats = lead_nats
        assert drive(trust, 2 * NEEDED)[-1] == is_fixed
