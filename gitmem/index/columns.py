"""Arrays that grow at the end, at a cost that follows what is added."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def with_room(array: NDArray[Any], length: int) -> NDArray[Any]:
    """The array, or a longer copy. Spare room takes no memory until it is written to."""
    if len(array) >= length:
        return array
    grown = np.zeros((length * 3 // 2 + 64, *array.shape[1:]), array.dtype)
    grown[: len(array)] = array
    return grown
