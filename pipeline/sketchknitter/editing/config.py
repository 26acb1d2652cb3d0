"""The tuned constants of each edit. Lengths are fractions of the object's longest side, and angles are in radians."""

from dataclasses import dataclass
from math import radians


@dataclass(frozen=True)
class PageConfig:
    """How a page is split into writing and objects, and how an object's category is inferred."""

    min_row_aspect: float = 2.2  # the width of a row of writing over its height
    min_row_crossings: int = 7  # of that row's middle line
    row_density: float = 1.6  # those crossings in each height of its width
    max_touching_fraction: float = 0.2  # of a row's strokes, that touch other ink
    max_letter_ratio: float = 3.0  # between the heights of neighbouring strokes in a row
    max_objects: int = 64  # a page with more is edited as a whole
    box_padding: float = 0.025
    max_part_size: float = 0.25  # a smaller group, such as a whisker, joins a larger one within `attach_distance`
    attach_distance: float = 0.15
    min_object_size: float = 0.03  # a smaller isolated group is not edited
    fallback_gap: float = 0.4  # between objects, if the classifier has no drawing-type head
    part_prob: float = 0.5  # to split a page, one part must be a finished doodle with this probability
    part_prob_if_several: float = 0.08
    clearance: float = 0.008  # between new ink and other objects
    max_doodle_lines: int = 300  # an object with more gets no category
    min_doodle_prob: float = 0.25  # at or below this, an object gets no category
    known_prob: float = 0.75  # of a category, above which a page is one object
    plausible_prob: float = 0.03  # of a category that was given


@dataclass(frozen=True)
class LineConfig:
    """How saved strokes are read as drawn lines."""

    join_distance: float = 0.002  # ends that are this near are one point
    contact_distance: float = 0.004  # an end this near to other ink is not loose
    max_duplicate_distance: float = 0.025  # between a line and its duplicate
    min_duplicate_ratio: float = 12  # of a line's length to that distance
    max_pen_width: float = 0.05
    min_pen_ratio: float = 8  # of an outlined line's length to its width
    exact_tolerance: float = 4e-4  # for equal lengths and axis-aligned segments
    min_exact_fraction: float = 0.62  # of the ink length, above which a sketch is tool-drawn
    min_polyline_segment: float = 0.04  # a shorter segment may be part of a curve
    dense_segment: float = 0.03  # a line with a shorter median segment is densely sampled


@dataclass(frozen=True)
class HealConfig:
    heading_spans: tuple[float, ...] = (0.2, 0.1, 0.05)  # the lengths over which an end's arc is fitted
    heading_smoothing: float = 0.25  # the strength of refining with which headings are measured
    heading_noise: float = 0.003  # a smaller residual of that fit does not favour a shorter span
    min_gap: float = 0.012  # an end that is nearer to other ink rests on it
    max_gap: float = 0.3
    max_gap_ratio: float = 0.75  # of a gap's width to the longer of its lines
    max_strict_gap_ratio: float = 0.4  # the same, in a diagram or where the U-Net also looks for gaps
    max_deviation: float = radians(22)  # between an end's extrapolated arc and the other end
    max_facing_angle: float = radians(75)  # between an end's heading and the other end
    max_corner_turn: float = radians(150)
    max_leg_ratio: float = 4  # an eraser removes similar lengths from both sides of a corner
    max_dash_ratio: float = 1.5  # between consecutive dashes, and between consecutive spaces
    min_dash_space: float = 0.2  # as a fraction of the dash
    max_kink: float = radians(45)  # where new ink leaves a smooth line
    certain_prob: float = 0.9  # of an inferred category, above which parts may be invented
    likely_prob: float = 0.5  # the same for input like the training data, and where the U-Net may veto a gap
    min_gain: float = 1.5  # in score, for inventing ink in a smooth drawing
    min_damage: int = 3  # the number of repaired ends from which a drawing is plainly damaged


@dataclass(frozen=True)
class RefineConfig:
    """The fields `max_offset`, `max_polyline_offset` and `wavelength` are those at a strength of 1."""

    max_offset: float = 0.1
    max_polyline_offset: float = 0.4
    max_width_change: float = 0.25  # of an outlined pen's width
    wavelength: float = 0.6  # of the slowest wobble that is smoothed
    noise_multiple: float = 3  # a feature is kept if it deviates more than this many times the upper quartile
    min_turning_drop: float = 0.15  # a line is shaky if smoothing removes this fraction of its turning
    corner_turn: float = radians(48)
    spacing: float = 0.008  # of the points that are smoothed, and the radius of a joint
    max_noise: float = 0.07  # of the guide's points, at a strength of 1
    warp_sigma: float = 0.12  # the distance within which the parts of an undamaged sketch move together
    damage_rms: tuple[float, float] = (0.009, 0.015)  # the U-Net's RMS offset for an undamaged and a damaged sketch


@dataclass(frozen=True)
class CompleteConfig:
    """Costs are penalties on a candidate, in units of log-probability."""

    prefix_weight: float = 0.7  # a prefix that fills the frame has more points than it would in a whole sketch
    skipped_quantile: float = 0.7  # of the lengths, at neatness 1, since short sketches are often unfinished
    max_segment_length: float = 0.3
    finished_prob: float = 0.78
    drafted_finished_prob: float = 0.15
    min_gain: float = 3  # in score, for adding to a drawing that looks finished
    min_mirrored_prob: float = 0.45  # of the mirrored drawing's category
    edge_tolerance: float = 0.035  # between a mirrored half's ends and its axis
    warp_sigma: float = 0.15
    max_eye_size: float = 0.08  # a smaller stroke may be filled in
    spacing: float = 0.015  # of the sample points for the costs
    error_cost: float = 60  # per side length of error in its reconstruction of the input
    overdraw_cost: float = 5  # if all of its new ink lies on other ink
    distance_cost: float = 8  # per side length between the input and the new strokes
    enclosing_cost: float = 2  # if one new stroke encloses the whole input
    max_growth: float = 3  # the size ratio of result to input above which `excess_growth_cost` applies
    excess_growth_cost: float = 4
    overlap_cost: float = 20  # if all of its new ink lies on other objects


PAGE, LINES, HEAL, REFINE, COMPLETE = PageConfig(), LineConfig(), HealConfig(), RefineConfig(), CompleteConfig()
