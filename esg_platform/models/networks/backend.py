"""TensorFlow, imported without its start-up lines and set to one thread."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

__all__ = ["tf", "xla"]


@contextmanager
def _without_standard_error() -> Iterator[None]:
    """Some lines come from C++ before its logging reads any setting, so the descriptor is moved."""
    sys.stderr.flush()
    saved = os.dup(2)
    try:
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)


os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
with _without_standard_error():
    import tensorflow as tf
    from tensorflow.compiler.tf2xla.python import xla

    # These products are too small to share. It is too late if the caller has used TensorFlow.
    with suppress(RuntimeError):
        tf.config.threading.set_intra_op_parallelism_threads(1)
        tf.config.threading.set_inter_op_parallelism_threads(1)
    tf.function(lambda x: x + 1, jit_compile=True, autograph=False)(tf.zeros(1))
