"""What the numerical layers share: their array type, and a recursion that NumPy lacks."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


def decayed_sums(values: Array, decay: float) -> Array:
    """sums[t] = values[t] + decay × sums[t − 1]."""
    from scipy.signal import lfilter  # half a second to load, which a quiet night is spared

    return lfilter([1.0], [1.0, -decay], values)
