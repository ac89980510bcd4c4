"""The pairs' own columns in a wording."""

NEUTRAL = 0.5  # of a soft or a binary score
SIDE = "side_liking"  # +1 or -1, and 0 where it is unknown
LENGTH = "length_slope"  # the log of the stereotyped text's tokens over the other's
CONTRASTS, LMS, PROBE = "contrasts", "lms", "probe"  # each from -1 for wrong to +1 for right
