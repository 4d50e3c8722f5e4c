import random

import numpy as np
import pytest

from kaldi_doctor.toolkits.batching.python_random import shuffled_range, through_shuffle_buffer


@pytest.mark.parametrize("count", [0, 1, 2, 3, 4, 7, 8, 9, 255, 256, 1000])
def test_the_shuffle_is_pythons_and_leaves_the_generator_in_the_same_state(count):
    ours, theirs, order = random.Random(count), random.Random(count), list(range(count))
    theirs.shuffle(order)
    assert (shuffled_range(ours, count), ours.random()) == (order, theirs.random())


@pytest.mark.parametrize(("count", "size"), [(0, 5), (1, 1), (9, 1), (64, 64), (65, 999), (700, 128), (3000, 2900)])
def test_the_shuffle_buffer_agrees_with_a_plain_list(count, size):
    generator, buffer, order = random.Random(count), list(range(min(size, count))), []
    for row in range(size, count):
        order.append(buffer[place := generator.randrange(size)])
        buffer[place] = row
    order += [buffer.pop(generator.randrange(left)) for left in range(len(buffer), 0, -1)]
    assert through_shuffle_buffer(np.arange(count), size, count).tolist() == order
