"""Feeds the analyses from the store."""
