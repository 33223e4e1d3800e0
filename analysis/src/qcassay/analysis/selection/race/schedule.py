"""How a method's tasks grow from one round to the next."""

from collections.abc import Iterator

from qcassay.core.limits import MAX_RACE_TASKS

_FIRST_TASKS = 4
# A round overshoots the task that decides by half of this share, on average.
_GROWTH = 1 / 8


def grown(tasks: int, round_tasks: int) -> int:
    return tasks + max(int(tasks * _GROWTH) if tasks else _FIRST_TASKS, round_tasks)


def looks(round_tasks: int) -> Iterator[int]:
    """The numbers of tasks at which a method is judged."""
    tasks = 0
    while tasks < MAX_RACE_TASKS:
        yield (tasks := grown(tasks, round_tasks))
