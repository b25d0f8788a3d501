"""On planted changes, the first group lies where the rule was changed."""

from statistics import fmean

import numpy as np
import pytest

from stream_reduct.core.rules.groups import moved_groups
from tests.core.rules.support import labelled, random_rows, stored
from tests.reference.rules import labels_under, meets

NAMES = ["flag1", "flag2", "colour", "grade", "fine", "raw"]
REGIONS = {
    "two categories": lambda row: row["flag2"] == "yes" and row["colour"] in "rg",
    "an interval": lambda row: 0.3 <= row["fine"] < 0.5,
    "three attributes": lambda row: (
        row["flag2"] == "no" and row["raw"] > 0 and int(row["grade"]) > 6
    ),
}


def groups_of(before, after, **settings):
    rows, slots = stored(before + after)
    return moved_groups(
        rows, range(len(rows.attributes)), *np.split(slots, [len(before)]), **settings
    )


def periods(random, old_rule, new_rule, sizes=(4000, 1500), missing=0):
    return [
        labelled(random_rows(random, NAMES, size, missing), rule)
        for size, rule in zip(sizes, (old_rule, new_rule), strict=True)
    ]


def noisy(random, chance):
    return lambda row: "bad" if random.random() < chance(row) else "good"


def usual(row):
    return 0.3 if row["flag1"] == "yes" else 0.05


def assert_names(group, region, rows):
    """The group's rows and the region's are the same, but for a tenth."""
    named, changed = np.array([(meets(row, group.conditions), region(row)) for row in rows]).T
    assert (named & changed).sum() > 0.9 * (named | changed).sum(), group


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("name", REGIONS)
def test_the_first_group_is_the_changed_region(name, seed):
    random, region = np.random.default_rng(seed), REGIONS[name]
    changed = noisy(random, lambda row: 0.8 if region(row) else usual(row))
    before, after = periods(random, noisy(random, usual), changed)
    groups = groups_of(before, after)
    assert_names(groups[0], region, after)
    assert groups[0].label == "bad"
    for group in groups:
        old, new = (labels_under(group.conditions, rows) for rows in (before, after))
        assert (group.rows_before, group.rows_after) == (len(old), len(new))
        shares = [labels.count(group.label) / len(labels) for labels in (old, new)]
        assert [group.before, group.after] == pytest.approx(shares)


def test_a_numeric_label_moves_by_its_mean():
    random, region = np.random.default_rng(0), REGIONS["two categories"]
    before, after = periods(
        random,
        lambda row: 100 * row["fine"] + random.normal(0, 10),
        lambda row: 100 * row["fine"] + random.normal(0, 10) + 60 * region(row),
    )
    group = groups_of(before, after, numeric_label=True)[0]
    assert_names(group, region, after)
    means = [fmean(labels_under(group.conditions, rows)) for rows in (before, after)]
    assert ([group.before, group.after], group.label) == (pytest.approx(means), None)


def test_a_flipped_parity_is_found_though_no_attribute_alone_shows_it():
    def parity(row):
        return row["flag1"] == row["flag2"]

    before, after = periods(np.random.default_rng(0), parity, lambda row: not parity(row))
    rows, slots = stored(before + after)
    groups = moved_groups(rows, [0, 1], slots[: len(before)], slots[len(before) :])
    assert [(len(group.conditions), group.before, group.after) for group in groups] == [
        (2, 0, 1)
    ] * 3


def test_a_move_of_all_rows_names_no_attribute():
    random = np.random.default_rng(0)
    before, after = periods(random, noisy(random, lambda _: 0.1), noisy(random, lambda _: 0.5))
    assert [group.conditions for group in groups_of(before, after)] == [()]


@pytest.mark.parametrize("seed", range(10))
def test_an_unchanged_rule_has_no_group(seed):
    random = np.random.default_rng(seed)
    rule = noisy(random, usual)
    assert groups_of(*periods(random, rule, rule, (1000, 500), missing=0.1)) == ()


@pytest.mark.parametrize(
    ("size", "groups"), [(19, []), (20, ["colour = k: share of 'bad' 0% → 100%"])]
)
def test_no_group_has_under_twenty_rows(size, groups):
    before = [{"colour": "r", "y": "good"}] * 500 + [{"colour": "k", "y": "good"}] * 100
    after = [{"colour": "r", "y": "good"}] * 500 + [{"colour": "k", "y": "bad"}] * size
    found = [str(group) for group in groups_of(before, after) if group.conditions]
    assert found == groups
    assert groups_of(before, after[-19:]) == groups_of(before, []) == groups_of([], after) == ()
