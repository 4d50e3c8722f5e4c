"""How much the report lists, so that the page does not grow with the corpus."""

MOST_FINDINGS = 100
MOST_LISTED = 200
"""Of ids, outliers, rare characters or unknown words, in one list."""
LONGEST_TEXT = 5000
"""The characters that are shown of one transcript or line."""
