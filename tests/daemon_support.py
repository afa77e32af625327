import time


def wait_for(condition, timeout_s=60):
    """The condition's first true value. The limit is only there to end a test that has failed."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value
