"""Random streams that depend on a key and on nothing else."""

from hashlib import blake2b, shake_128
from typing import Any

import numpy as np
from numpy.random import PCG64DXSM, BitGenerator, Generator
from numpy.random.bit_generator import ISpawnableSeedSequence
from numpy.random.mtrand import get_bit_generator, set_bit_generator


def make_key(*parts: object) -> bytes:
    """A 16-byte key. Parts are text, bytes, Python numbers, or tuples of them."""
    return blake2b(repr(parts).encode(), digest_size=16).digest()


def array_key(values: np.ndarray) -> bytes:
    """A key for an array's type, shape and contents."""
    if values.dtype.kind in "OT":  # these hold addresses
        return make_key(values.shape, values.tolist())
    contents = blake2b(np.ascontiguousarray(values).view(np.uint8).data, digest_size=16)
    return make_key(values.dtype.str, values.shape, contents.digest())


class _HashedSeed(ISpawnableSeedSequence):
    """Seeds a generator from a hash, several times faster than numpy's SeedSequence."""

    def __init__(self, key: bytes) -> None:
        self.key = key
        self.spawned = 0

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> np.ndarray:
        word = np.dtype(dtype)
        return np.frombuffer(shake_128(self.key).digest(n_words * word.itemsize), word)

    def spawn(self, n_children: int) -> list[Any]:
        first, self.spawned = self.spawned, self.spawned + n_children
        return [_HashedSeed(make_key(self.key, child)) for child in range(first, self.spawned)]


def generator(key: bytes) -> Generator:
    """A fresh generator. Different keys, however alike, give unrelated streams."""
    return Generator(PCG64DXSM(_HashedSeed(key)))  # type: ignore[arg-type]


def drop_spare_normal() -> None:
    """`np.random.normal` draws in pairs; forget the unused one, as `swap_global` does."""
    set_bit_generator(get_bit_generator())


def swap_global(source: BitGenerator) -> BitGenerator:
    """Make `np.random.normal` and its kin draw from `source`; return what they drew from."""
    previous = get_bit_generator()
    set_bit_generator(source)
    return previous
