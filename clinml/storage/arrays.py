"""Arrays as .npy bytes, with no pickle in either direction."""

import io

import numpy as np


def array_bytes(array: np.ndarray) -> bytes:
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version=(1, 0), allow_pickle=False)
    return file.getvalue()


def read_array(content: bytes) -> np.ndarray:
    """Unlike ``numpy.load``, it takes memory for the bytes that are there, and not for those that the header claims."""
    file = io.BytesIO(content)
    if np.lib.format.read_magic(file) != (1, 0):
        raise ValueError("an array is not in version 1 of the .npy format")
    shape, is_fortran, dtype = np.lib.format.read_array_header_1_0(file)
    values = np.frombuffer(content, dtype, offset=file.tell())  # this refuses Python objects
    return values.reshape(shape, order="F" if is_fortran else "C").copy()
