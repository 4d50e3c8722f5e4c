"""The random numbers of a Linux Kaldi, whatever the host: glibc's rand() and Perl's drand48."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from kaldi_doctor.tables.arrays import Ints, pieces

Words = NDArray[np.uint32]

# glibc adds the words 3 and 31 places back, and throws the first 310 sums away.
_NEAR, _FAR, _WARM_UP = 3, 31, 310
_LANE = 384

_DRAND48_START, _DRAND48_FACTOR, _DRAND48_STEP = 0x330E, 0x5DEECE66D, 0xB
_PRINTED_WITH_EXPONENT = 1e-4
_TYPE_BITS = 8
_EGS_SHUFFLED_AT_ONCE = 1 << 16


def rand(seed: int, count: int) -> Ints:
    """The first values of rand() after srand(seed).

    The sequence is cut into stretches, or lanes, which numpy computes side by side. The recurrence is linear, so the
    state at the start of each lane comes from a matrix product.
    """
    lanes = -(-(count + _WARM_UP) // _LANE)
    starts = _first_state(seed)[:, None]
    while (known := starts.shape[1]) < lanes:
        starts = np.hstack([starts, _jump(known) @ starts[:, : lanes - known]])
    words = _advanced(starts)[_FAR:]
    words >>= 1
    return words.T.ravel()[_WARM_UP : _WARM_UP + count].view(np.int32)


def _first_state(seed: int) -> Words:
    words = [seed or 1]
    while len(words) < _FAR:
        words.append(words[-1] * 16807 % (2**31 - 1))
    return np.array([word % 2**32 for word in words[_NEAR:] + words[:_NEAR]], np.uint32)


def _advanced(states: Words) -> Words:
    """Each column is a state of the generator. This appends one lane's worth of words to each."""
    words = np.empty((_FAR + _LANE, states.shape[1]), np.uint32)
    words[:_FAR] = states
    for row in range(_FAR, _FAR + _LANE, _NEAR):
        np.add(words[row - _NEAR : row], words[row - _FAR : row - _FAR + _NEAR], out=words[row : row + _NEAR])
    return words


@cache
def _jump(lanes: int) -> Words:
    """The matrix that moves a state on by this many lanes, which must be a power of two."""
    if lanes == 1:
        return _advanced(np.identity(_FAR, np.uint32))[-_FAR:]
    return _jump(lanes // 2) @ _jump(lanes // 2)


def shuffled_head(lines: int, wanted: int) -> Ints:
    """The first lines that utils/shuffle_list.pl prints."""
    keys = _sort_keys(lines)
    head = np.argpartition(keys, wanted)[:wanted] if wanted < lines else np.arange(lines)
    return head[np.argsort(keys[head])]


def shuffled_list(egs: Ints) -> Ints:
    """The types of egs after utils/shuffle_list.pl. They fit in a key's spare bits, and sorting beats argsort."""
    keys = _sort_keys(len(egs))
    keys <<= _TYPE_BITS
    keys |= egs
    keys.sort()
    keys &= 2**_TYPE_BITS - 1
    return keys.astype(egs.dtype)


def _sort_keys(lines: int) -> Ints:
    """The script sorts by the text of one random number per line."""
    keys = _drand48(lines)
    # A number printed with an exponent starts with a digit above 0, so it sorts after all the others.
    tiny = np.flatnonzero(keys < _PRINTED_WITH_EXPONENT * 2**48).tolist()
    keys[sorted(tiny, key=lambda line: f"{int(keys[line]) / 2**48:.15g}")] = 2**48 + np.arange(len(tiny))
    return keys


def _drand48(count: int) -> Ints:
    """As multiples of 2**-48."""
    states = np.empty(count + 1, np.uint64)
    states[0] = _DRAND48_START
    known, factor, step = 1, _DRAND48_FACTOR, _DRAND48_STEP
    while known <= count:
        fresh = states[known : 2 * known]
        np.multiply(states[: len(fresh)], np.uint64(factor), out=fresh)
        fresh += np.uint64(step)
        known, factor, step = 2 * known, factor * factor % 2**48, (factor + 1) * step % 2**48
    states &= np.uint64(2**48 - 1)
    return states[1:].view(np.int64)


def subset(egs: Ints, most: int) -> Ints:
    """The egs that nnet3-chain-subset-egs keeps."""
    kept = egs[:most].copy()
    if most and len(egs) > most:
        draws = rand(1, 2 * (len(egs) - most))
        rounded = draws.astype(np.float32).tolist()
        limits = np.float32(most) / np.arange(most + 1, len(egs) + 1, dtype=np.float32) * np.float32(2**31)
        place = 0
        for eg, limit in enumerate(limits.tolist(), most):
            place += 1
            if rounded[place - 1] < limit:
                kept[draws[place] % most] = egs[eg]
                place += most > 1
    return kept


def seeded_shuffle(egs: Ints, seed: int) -> Ints:
    """std::random_shuffle, as nnet3-chain-shuffle-egs used it."""
    order = egs.tolist()
    others = rand(seed, max(len(order) - 1, 0)) % np.arange(2, len(order) + 1)
    for place, other in enumerate(others.tolist(), 1):
        order[place], order[other] = order[other], order[place]
    return np.array(order, egs.dtype)


def buffered_shuffle(egs: Ints, size: int, seed: int) -> Ints:
    """A shuffle with --buffer-size. Each eg waits in a random slot until another takes it, or the input ends."""
    draws = rand(seed, len(egs))
    slots = (draws - draws // size * size).astype(np.min_scalar_type(size))
    waiting, parts = np.full(min(size, int(slots.max(initial=0)) + 1), -1, egs.dtype), []
    # In pieces, the sorting stays inside the processor's cache.
    for piece in pieces(len(egs), _EGS_SHUFFLED_AT_ONCE):
        by_slot = np.argsort(slots[piece], kind="stable")
        own_slots, arriving = slots[piece][by_slot], egs[piece][by_slot]
        is_first = np.append(True, own_slots[1:] != own_slots[:-1])
        pushed_out = np.empty_like(arriving)
        pushed_out[by_slot] = np.where(is_first, waiting[own_slots], np.roll(arriving, 1))
        is_last = np.roll(is_first, -1)
        waiting[own_slots[is_last]] = arriving[is_last]
        parts.append(pushed_out[pushed_out >= 0])
    return np.concatenate([*parts, waiting[waiting >= 0]])
