"""The paper's settings for the search and the grids."""

SEARCH_BASIS = "def2-svp"
GRID = (99, 590)
NONLOCAL_GRID = (50, 194)
