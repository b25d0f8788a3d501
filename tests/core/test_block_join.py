"""Joined blocks hold the texts and numbers of their parts, in any order that is asked for."""

import numpy as np
import pytest

from stream_reduct.core.block import Block


def random_block(random):
    rows = random.integers(6)
    lists = [random.choice(["", "x", "y", "z"], 3).tolist() for _ in range(3)]
    codes = random.integers(3, size=(3, rows), dtype=np.uint32)
    ids = list(map(str, random.integers(99, size=rows)))
    extra = {"ids": ids, "times": random.integers(99, size=rows), "segment_names": lists[2]}
    numbers = random.random((1, rows))
    return Block(("a",), codes[:2], lists[:2], ("n",), numbers, segments=codes[2], **extra)


def plain_rows(block):
    coded = zip(
        [*block.cells, block.segments], [*block.categories, block.segment_names], strict=True
    )
    texts = ([names[code] for code in codes] for codes, names in coded)
    return list(zip(*texts, *block.numbers, block.ids, block.times, strict=True))


@pytest.mark.parametrize("seed", range(30))
def test_joined_rows_are_those_of_the_parts(seed):
    random = np.random.default_rng(seed)
    blocks = [random_block(random) for _ in range(1 + seed % 3)]
    blocks.append(blocks[0].take(slice(1, None)))
    rows = [row for block in blocks for row in plain_rows(block)]
    order = random.permutation(len(rows))
    assert plain_rows(Block.join(blocks)) == rows
    assert plain_rows(Block.join(blocks, order)) == [rows[each] for each in order]
