"""The public benchmark sets of GSCDB137, which are fetched at first use and not bundled."""
