"""Relaxing a study's structures with a method, and what that does to its tasks."""
