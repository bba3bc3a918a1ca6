"""Back-off for one download service, and giving up when all of it is down."""

from collections.abc import Callable
from typing import TypeVar

from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_exponential

from esg_platform.errors import SourceError

FAILURES_THAT_MEAN_AN_OUTAGE = 3
LONGEST_WAIT_SECONDS = 60

Result = TypeVar("Result")


class Unavailable(Exception):
    """The service is down, throttling or talking nonsense. A later attempt may work."""


class Refused(Exception):
    """The service answered, and asking again would give the same answer."""


class Retrier:
    """Runs the downloads from one service, and turns their failures into `SourceError`."""

    def __init__(self, service: str, attempts: int, first_wait: float) -> None:
        self._service = service
        self._retrying = Retrying(
            retry=retry_if_exception_type(Unavailable),
            stop=stop_after_attempt(attempts),
            wait=wait_exponential(multiplier=first_wait, max=LONGEST_WAIT_SECONDS),
            reraise=True,
        )
        self._failures_in_a_row: list[str] = []

    def run(self, subject: str, download: Callable[[], Result]) -> Result:
        """Call `download` until it works. `subject` is the symbol or series it is about."""
        failures = self._failures_in_a_row
        if len(failures) >= FAILURES_THAT_MEAN_AN_OUTAGE:
            cause = f"skipped after {len(failures)} downloads in a row failed ({failures[-1]})"
        else:
            try:
                result = self._retrying(download)
            except Unavailable as error:
                cause = str(error)
                failures.append(cause)
            except Refused as error:
                cause = str(error)
                failures.clear()
            else:
                failures.clear()
                return result
        # Raised outside the handlers, so nothing is chained: a client's errors can hold a key.
        raise SourceError(" ".join(f"{subject} from {self._service}: {cause}".split()))
