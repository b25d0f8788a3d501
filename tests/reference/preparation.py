"""The steps of `prepare` on lists of rows, written for clarity alone. None is missing."""

from bisect import bisect_right
from collections import Counter, defaultdict
from fractions import Fraction
from itertools import combinations
from math import prod


def label_counts(rows, labels):
    classes = defaultdict(Counter)
    for row, label in zip(rows, labels, strict=True):
        if label is not None:
            classes[tuple(row)][label] += 1
    return classes.values()


def conflicts(rows, labels):
    return sum(
        count * (each.total() - count)
        for each in label_counts(rows, labels)
        for count in each.values()
    )


def perplexity(rows, labels):
    """2 to the power of rows times H(label | row): a fraction, so comparisons are exact."""
    return prod(
        Fraction(each.total(), count) ** count
        for each in label_counts(rows, labels)
        for count in each.values()
    )


def discretise(rows, cuts):
    """`cuts` maps the numeric columns to their cuts."""
    return [
        tuple(
            bisect_right(cuts[column], cell) if column in cuts and cell is not None else cell
            for column, cell in enumerate(row)
        )
        for row in rows
    ]


def without(cuts, column, cut):
    return cuts | {column: [each for each in cuts[column] if each != cut]}


def remove_cuts(rows, labels, cuts):
    """Step 2, trying the last column first."""
    allowed = conflicts(discretise(rows, cuts), labels)
    for column in reversed(list(cuts)):
        for cut in cuts[column]:
            if conflicts(discretise(rows, without(cuts, column, cut)), labels) == allowed:
                cuts = without(cuts, column, cut)
    return cuts


def donor(rows, labels, taker, column):
    """Step 3: the row whose value fills a gap. Columns come most significant first."""
    keyed = [(label, *row) for row, label in zip(rows, labels, strict=True)]
    donors = [index for index, row in enumerate(rows) if row[column] is not None]
    for place, wanted in enumerate(keyed[taker]):
        if wanted is not None:
            donors = [each for each in donors if keyed[each][place] == wanted] or donors
    return max(donors, key=lambda each: keyed.count(keyed[each]))


def hypercube_cuts(numbers, labels):
    """Step 4 for one column: the values just above its cuts."""
    by_label = defaultdict(list)
    for number, label in zip(numbers, labels, strict=True):
        by_label[label].append(number)
    above = set()
    for one, other in combinations(by_label.values(), 2):
        low, high = max(min(one), min(other)), min(max(one), max(other))
        if low <= high:
            above |= {low, min((each for each in numbers if each > high), default=None)}
        else:
            above.add(min(each for each in numbers if each >= (low + high) / 2))
    return sorted(above - {None, min(numbers)})


def cluster(rows, labels):
    """Step 5: each cube's rows."""

    def holds(cube, row):
        sides = zip(*cube, strict=True)
        return all(min(side) <= cell <= max(side) for side, cell in zip(sides, row, strict=True))

    cubes = []
    for row, label in zip(rows, labels, strict=True):
        foreign = [other for other, its in zip(rows, labels, strict=True) if its != label]
        for cube_label, cube in cubes:
            if cube_label == label and not any(holds([*cube, row], each) for each in foreign):
                cube.append(row)
                break
        else:
            cubes.append((label, [row]))
    return [cube for _, cube in cubes]
