import os
import signal

from esg_platform.evaluation.parallel import in_background


def process_number(doomed_unless):
    if doomed_unless not in (None, os.getpid()):
        os.kill(os.getpid(), signal.SIGKILL)
    return os.getpid()


def test_a_killed_background_process_costs_only_time():
    here = os.getpid()
    assert in_background(process_number, here)() == here
    assert in_background(process_number, None)() != here
