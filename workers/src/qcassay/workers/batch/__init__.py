"""Batch systems: what a job grants, the script of a worker job, and keeping such jobs in the queue."""
