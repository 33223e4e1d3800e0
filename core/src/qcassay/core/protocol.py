"""The settings that decide a calculation's value. They are hashed into its identity and recorded with it."""

# Raise this with any change to an engine or to the search that changes a value, so that old results are not reused.
REVISION = 1

SEARCH_BASIS = "def2-svp"
GRID = (99, 590)
NONLOCAL_GRID = (50, 194)

# A GFN energy is a weighted sum over electronic temperatures in kelvin. tblite's own default is 9.5e-4 hartree.
STANDARD_TEMPERATURE = ((300, 1),)
EXTRAPOLATED_TEMPERATURES = ((3000, -1), (1500, 2))
