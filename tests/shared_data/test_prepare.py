"""The promises of `prepare` on real tables."""

from math import log2

import polars as pl
import pytest

from stream_reduct import prepare
from stream_reduct.config.intervals import interval_names
from tests.reference import preparation as plain


@pytest.mark.parametrize("name", ["crx", "horse_colic", "wdbc", "adult"])
def test_no_gap_is_left_and_no_cut_could_go(shared, name):
    given = pl.read_csv(shared / "data" / f"{name}.csv.gz", infer_schema=False)
    prepared = prepare(given)
    table, report = prepared.table, prepared.report

    def entropy(table):
        mixed = table.filter(pl.col("class").n_unique().over(table.columns[:-1]) > 1)
        perplexity = plain.perplexity(mixed.drop("class").rows(), mixed["class"])
        return (log2(perplexity.numerator) - log2(perplexity.denominator)) / len(table)

    assert sum(table.null_count().row(0)) == sum(report.unknown.values()) == 0
    assert sum(report.filled.values()) == sum(given.null_count().row(0))
    for column in set(given.columns) - set(report.cuts):
        assert (table[column] == given[column]).all()
    assert report.entropy.before == pytest.approx(entropy(given))
    assert report.entropy.completed == report.entropy.after == pytest.approx(entropy(table))
    for column, cuts in report.cuts.items():
        names = interval_names(cuts)
        for cut in range(0, len(cuts), 1 + len(cuts) // 3):
            merged = table.with_columns(pl.col(column).replace(names[cut], names[cut + 1]))
            assert entropy(merged) > report.entropy.after + 1e-9
