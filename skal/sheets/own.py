"""The names of the columns that skal adds to a table."""

OWN_PREFIX = "skal_"  # predictions must never become features
ORIGIN, WEIGHT = "skal_origin", "skal_weight"
PREDICTION, CONFIDENCE = "skal_prediction", "skal_confidence"
LOW, HIGH = "skal_low", "skal_high"
TAG_CHANCES = "skal_tag_chances"
NEW_TAG = "skal_tag:*"  # a 0/1 column for a tag that the user's own columns lack
RESULTS = (PREDICTION, CONFIDENCE, LOW, HIGH, TAG_CHANCES)
