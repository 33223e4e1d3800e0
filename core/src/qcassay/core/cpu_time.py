"""The clock by which calculations are charged."""

import resource
import time


def cpu_time() -> float:
    """The CPU seconds of this process, and of the programs that it has run to their end."""
    programs = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + programs.ru_utime + programs.ru_stime
