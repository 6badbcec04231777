"""The estimator's constants, in groups. `python -m benchmarks.fit_constants` fits them.

A name ends in its unit. A `sigma` with no unit is the standard deviation of the logarithm of a
distance, so 0.1 is about 10%. The other numbers without a unit are counts, shares or exponents.
"""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class RayModel:
    """How the network's rays and the triangulated corners err."""

    # The network learnt on renderings, and is less right on photographs than it thinks: most of
    # all far away, where it has seen few rays.
    shape_sigma: float = 0.06
    sigma_per_m: float = 0.018
    network_outlier_share: float = 0.2
    network_power: float = 0.65
    # The share of those sigmas that remains where the scale is searched for, in a single image.
    single_image_share: float = 0.3
    # The network's scale is fitted to the corners: for the whole image, and then near each ray.
    dense_depth_sigma: float = 0.12
    independent_corners: float = 3.0
    local_scale_rad: float = 0.12
    local_scale_shrinkage: float = 1.5
    # A corner's reach across rays, the least sigma of its range, and how many count in one ray.
    corner_reach_rad: float = 0.018
    corner_sigma: float = 0.03
    corners_per_ray: float = 4.0
    # The chance that a corner lies on the wall, when the network is sure that it does not or does.
    least_on_wall: float = 0.18
    most_on_wall: float = 0.78
    # How likely a corner is behind the wall (glass, mirrors), against before it.
    behind_the_wall: float = 0.35
    # Any one ray may meet a closed door, a person or moved furniture.
    outlier_share: float = 0.3
    # The chance that a ray ends on furniture where it meets some. The first is in use; the second
    # takes its place on a map that shows furniture.
    furniture_share: float = 0.5
    furniture_share_if_shown: float = 0.97


@dataclass(frozen=True)
class Evidence:
    """How much an image counts: the powers of its rays' mean likelihood, and of the DPM.

    An image in a sequence counts for less than one alone, because its neighbours repeat its errors.
    """

    rays_alone: float = 9.5
    rays_in_sequence: float = 2.0
    rays_near_the_pose: float = 2.2
    dpm_alone: float = 1.7
    dpm_in_sequence: float = 0.3
    # The first image has no neighbour before it.
    first_view: float = 2.5
    # The motion after which an image counts once, and the most that it can count.
    new_view_m: float = 0.3
    new_view_rad: float = 0.4
    most_novelty: float = 1.5


@dataclass(frozen=True)
class MotionModel:
    """How the steps between updates err."""

    # AMCL's default alphas are far above real odometry errors, to keep its particles diverse. One
    # image says much less than a laser scan, so we need odometry for what it is worth.
    alpha_scale: float = 0.016
    # The sigma of a turn that the tracked corners measured.
    seen_turn_sigma_rad: float = 0.003
    seen_turn_sigma_per_rad: float = 0.02
    seen_turn_sigma_rad_per_m: float = 0.015
    plausible_turn_error_rad: float = 0.04
    # The error of odometry's scale: at the start, and its growth over one metre.
    scale_sigma: float = 0.03
    scale_drift_sigma: float = 0.002
    # The chance per update of being carried anywhere else, which lets a lost robot find itself.
    # The part of a floor that was not watched has no evidence to show yet, and starts with more.
    kidnap_chance: float = 1e-8
    kidnap_chance_out_of_sight: float = 1e-3
    kidnap_chance_after_a_cut: float = 0.5


@dataclass(frozen=True)
class TrackerRules:
    """When the tracked hypothesis gives way to a rival, and what its covariance covers."""

    # A rival takes over once the tracked place has less than this share of its probability.
    overtaken_share: float = 0.5
    # A new place with this much probability is refined again over the recent updates.
    refine_again_mass: float = 0.3
    recent_updates: int = 12
    # Probability within this distance is not a rival place, but doubt about this one.
    same_place_m: float = 2.5
    # Errors of the map and the calibration, which no number of images averages away.
    systematic_sigma_m: float = 0.062
    systematic_sigma_rad: float = 0.02


@dataclass(frozen=True)
class ClaimPrior:
    """How an initial pose goes wrong."""

    least_sigma_m: float = 0.1
    least_sigma_rad: float = 0.05
    # RViz states 0.5 m and 15° for every click, and clicks are better than that.
    click_sigma_m: float = 0.22
    click_sigma_rad: float = 0.12
    reversed_chance: float = 0.005
    nearby_chance: float = 0.005
    nearby_sigma_m: float = 3.0
    elsewhere_chance: float = 0.005


@dataclass(frozen=True)
class TrustRules:
    """When a pose is `localized`. Evidence is in nats of the rays' mean log likelihood ratio, of
    which one update with a clear view is expected to bring about 1.
    """

    # The belief's probability that begins a fix, lets a proven one resume, and ends one: within
    # 1 m and 30°, and in the whole `same_place_m`. The grid wanders more than the hypothesis.
    winning_near_mass: float = 0.998
    resuming_near_mass: float = 0.9
    lost_near_mass: float = 0.4
    lost_mass: float = 0.8
    # The largest sigmas of a `localized` pose. Within them, 1 m and 30° are 2.5 sigmas away.
    most_sigma_m: float = 0.4
    most_sigma_rad: float = 0.21
    # The travel without a usable image that ends a fix.
    most_blind_m: float = 1.0
    # The evidence that a place needs when the robot may just have been carried.
    probation_nats: float = 8.0
    # A hypothesis that finds the map's scale this far from odometry's is not believed.
    # A fix begins only within the first, and ends beyond the second.
    scale_error_to_begin: float = 0.07
    scale_error_to_end: float = 0.1
    # A search also waits while the images alone, without the prior, put the error above this.
    scale_error_of_the_images: float = 0.09
    # The same for how much better the map's mirror image explains the images.
    mirror_lead_to_begin_nats: float = 2.0
    mirror_lead_to_end_nats: float = 4.5
    # A mirror image that has been ahead must fall back this far.
    mirror_lead_once_ahead_nats: float = 0.5
    evidence_needed_nats: float = 45.0
    # It takes longer unless the mirror image is behind by the first of these; most from the second.
    mirror_beaten_nats: float = 3.0
    mirror_tied_nats: float = 1.0
    longer_in_a_tie: float = 1.5
    # The share of the expected ratio that a place must reach; less once it has lasted three
    # times as long. It is averaged over `agreement_memory_nats`.
    agreement_needed: float = 0.92
    agreement_needed_later: float = 0.77
    agreement_memory_nats: float = 60.0
    # A CUSUM test adds up what is missing from this share, and ends a fix at its limit.
    poor_agreement: float = 0.42
    cusum_limit_nats: float = 5.0
    # An initial pose starts this far towards the limit.
    cusum_head_start_nats: float = 3.0
    # A place that was recalled needs only this share of the evidence before it is learned from.
    evidence_share_if_recalled: float = 0.3
    # Each leader that falls makes the map more suspect, and the next place must last longer.
    leading_mass: float = 0.8
    suspicion_step: float = 1.5
    most_suspicion: float = 2.5


@dataclass(frozen=True)
class RecallRules:
    """How much a remembered view counts. A sighting's score grows by about 1 with each nat of the
    odds that it is right.
    """

    score_per_patch: float = 0.4
    score_per_similarity: float = 10.0
    score_per_relief: float = 4.0
    most_relief: float = 0.6
    # A view of things nearer than this shows little more than one piece of furniture.
    close_up_m: float = 2.5
    score_per_log_close_up: float = 3.0
    # A view whose corners fail still counts as if they had agreed in so many patches.
    patches_of_an_embedding: float = 8.0
    # In the belief: the score from which a place is raised, by how much, and in later updates.
    least_score: float = 7.7
    nats_per_score: float = 2.4
    most_nats: float = 22.0
    in_sequence: float = 0.25
    views_until_new: float = 10.0
    # A place is recalled at this score. Each further view adds a share of what it has above the
    # neutral one. Where a second place fits too, the building repeats itself, and scores are cut.
    proving_score: float = 14.5
    neutral_score: float = 10.3
    score_per_view: float = 0.3
    score_per_rival: float = 0.5
    # The error of a keyframe's pose that no pass removes, and that of an embedding's pose.
    keyframe_sigma_m: float = 0.04
    keyframe_sigma_rad: float = 0.01
    embedding_sigma_m: float = 0.4
    embedding_sigma_rad: float = 0.2
    # Neighbouring keyframes share their error, so after the first a sighting counts for less.
    near_the_pose: float = 0.4
    # A keyframe shows a place's present look from this similarity, or from less if its corners fit.
    same_look_similarity: float = 0.55
    least_look_similarity: float = 0.35
    # A twin has this share of the walls all around in common. It is ruled out by the belief, or by
    # a keyframe of its own that is much less like the image.
    twin_likeness: float = 0.88
    twin_ruled_out_share: float = 0.01
    different_similarity_share: float = 0.5


@dataclass(frozen=True)
class RestRules:
    """When an update may do without the networks."""

    # So many in a row; more after a remembered view of this score has borne the pose out.
    updates: int = 1
    updates_if_remembered: int = 5
    remembered_score: float = 10.3
    # Doubt wakes the networks: a vague pose, or images that have begun to fit poorly.
    most_sigma_m: float = 0.2
    most_cusum_nats: float = 1.0


@dataclass(frozen=True)
class Constants:
    rays: RayModel = RayModel()
    evidence: Evidence = Evidence()
    motion: MotionModel = MotionModel()
    tracker: TrackerRules = TrackerRules()
    claim: ClaimPrior = ClaimPrior()
    trust: TrustRules = TrustRules()
    recall: RecallRules = RecallRules()
    rest: RestRules = RestRules()


FITTED = Constants()
