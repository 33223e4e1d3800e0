"""Races: methods run on tasks drawn at random, round by round, until the answer is known.

A race on the service and its replay on a table take each decision through `rounds.next_round`.
"""
