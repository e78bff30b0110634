"""What travels to a worker process."""

import io
import pickle
from dataclasses import dataclass
from typing import Any

from simstudy.runner.fingerprint.code import Expectation
from simstudy.runner.fingerprint.values import ambient
from simstudy.runner.plan import Slice
from simstudy.runner.replicate import Rules

UNPICKLABLE = (pickle.PicklingError, TypeError, AttributeError, ValueError)


@dataclass(frozen=True)
class Setup:
    """What all jobs of a run share. `folders` hold the user's modules, on a shared disk."""

    run: str
    expectation: Expectation
    folders: tuple[str, ...] = ()
    timeout: float | None = None


@dataclass(frozen=True)
class Job:
    """`payload` is the pickled, prepared cell with its truths."""

    payload: bytes
    piece: Slice
    rules: Rules


def pickled(value: Any) -> bytes:
    """As cloudpickle does it, so that functions defined in a notebook travel too."""
    import cloudpickle

    class Pickler(cloudpickle.Pickler):
        def reducer_override(self, part: Any) -> Any:
            # scipy's distributions hold numpy's global generator; a copy would escape its seeding.
            for position, shared in enumerate(ambient()):
                if part is shared:
                    return _ambient, (position,)
            return super().reducer_override(part)

    stream = io.BytesIO()
    Pickler(stream).dump(value)
    return stream.getvalue()


def _ambient(position: int) -> Any:
    return ambient()[position]
