"""`prepare`: its cuts beside quantile cuts on real tables, and its time as tables grow."""

import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from msgspec.structs import replace
from sklearn.compose import make_column_transformer
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

from benchmarks.harness import Figure, best_time, shared_table
from stream_reduct.config.intervals import interval_names
from stream_reduct.config.table import Numeric, TableConfig
from stream_reduct.encoding.columns import columns_of, numbers_of
from stream_reduct.encoding.encoder import Encoder
from stream_reduct.preparation.frames import prepare, prepare_columns
from stream_reduct.schema.infer import Choices, infer_table
from stream_reduct.table.cuts import quantile_cuts
from stream_reduct.table.pipeline import Pipeline

COMMAND = Path(sys.executable).with_name("stream-reduct")
FOLDS = 10
LEAF_ROWS = (1, 10)
SHAPES = {
    "clean": (20, 2, 0.0),
    "noisy": (20, 2, 0.2),
    "narrow and noisy": (2, 2, 0.2),
    "100 labels": (20, 100, 0.05),
    "wide": (1000, 2, 0.05),
}
"""Columns, labels and the share of wrong labels."""


def run() -> Iterator[Figure]:
    yield from through_the_command()
    yield from by_shape()
    for name in ("crx", "horse_colic", "wdbc", "adult"):
        yield from quality(name)


def read(name: str) -> pl.DataFrame:
    return pl.read_csv(shared_table(name), infer_schema=False)


def through_the_command() -> Iterator[Figure]:
    adult = read("adult")
    tenfold = pl.concat([adult, *(recombined(adult, seed) for seed in range(9))])
    yield Figure("ten times adult, distinct rows", tenfold.n_unique() / len(tenfold), "of all")
    with tempfile.TemporaryDirectory() as folder:
        small, large, out = (Path(folder, f"{name}.csv") for name in ("small", "large", "out"))
        adult.write_csv(small)
        tenfold.write_csv(large)

        def timed(*arguments: object) -> float:
            command = [COMMAND, *map(str, arguments)]
            return best_time(partial(subprocess.run, command, check=True, capture_output=True), 2)

        reduced = timed("reduce", small, "--method", "granularity")
        once, ten = (timed("prepare", file, "-o", out, "--force") for file in (small, large))
    yield Figure("prepare on adult, command", once, "s")
    yield Figure("prepare against reduce on adult", once / reduced, "times", at_most=5)
    yield Figure("ten times the rows, command", ten / once, "times", at_most=15)
    once, ten = (best_time(partial(prepare, table), 2) for table in (adult, tenfold))
    yield Figure("prepare on adult, function", once, "s")
    yield Figure("ten times the rows, function", ten / once, "times", at_most=15)


def recombined(adult: pl.DataFrame, seed: int) -> pl.DataFrame:
    """New people: each takes these numbers from different others of the same label."""
    return adult.with_columns(
        pl.nth(position).shuffle(100 * seed + position).over("class") for position in (0, 2, 12)
    )


def by_shape() -> Iterator[Figure]:
    for shape, (width, labels, noise) in SHAPES.items():
        rows = min(200_000 // width, 10_000) if width < 1000 else 500
        once, ten = (
            best_time(partial(prepare, *generated(size, width, labels, noise)), repeats)
            for size, repeats in ((rows, 2), (10 * rows, 1))
        )
        yield Figure(f"{shape}, {10 * rows:,} rows of {width:,} numbers", ten, "s")
        yield Figure(f"{shape}, against a tenth of the rows", ten / once, "times")


def generated(rows: int, width: int, labels: int, noise: float) -> tuple[np.ndarray, np.ndarray]:
    """Numbers of which a twentieth are missing, and labels from the sum of the first two."""
    random = np.random.default_rng(rows)
    X = random.random((rows, width))
    y = (X[:, :2].mean(axis=1) * labels).astype(int)
    y = np.where(random.random(rows) < noise, random.integers(labels, size=rows), y)
    return np.where(random.random(X.shape) < 0.05, np.nan, X), y


def quality(name: str) -> Iterator[Figure]:
    """Means over the folds. Types, cuts, modes and fillings all come from the training rows."""
    table = read(name)
    results = defaultdict(list)
    folds = StratifiedKFold(FOLDS, shuffle=True, random_state=0)
    for inside, outside in folds.split(np.zeros(len(table)), table["class"]):
        training, held_out = table[inside], table[outside]
        quantiles = with_quantile_cuts(training)
        prepared = prepare_columns(columns_of(training), quantiles)
        for way, config, cut in (
            ("prepare", prepared.config, prepared.table),
            ("quantiles", quantiles, None),
        ):
            X, unseen = discretised(config, training, held_out, cut)
            cuts = sum(len(getattr(kind, "cuts", ())) for kind in config.attributes.values())
            results["cuts", way].append(cuts)
            results["reduct size", way].append(reduct_size(X, training["class"]))
            X, unseen = as_features(config, X, unseen)
            for rows in LEAF_ROWS:
                tree = DecisionTreeClassifier(min_samples_leaf=rows, random_state=0)
                accuracy = tree.fit(X, training["class"]).score(unseen, held_out["class"])
                results[f"accuracy, leaves of {rows}", way].append(accuracy)
    for (measure, way), values in sorted(results.items()):
        yield Figure(f"{name}, {measure}, {way}", float(np.mean(values)), "on average")


def with_quantile_cuts(training: pl.DataFrame) -> TableConfig:
    """The inferred config, with each number cut into 8 intervals of about equal size."""
    config, _ = infer_table(training, Choices())
    attributes = dict(config.attributes)
    for name in config.numeric:
        attributes[name] = Numeric(cuts=quantile_cuts(numbers_of(training[name], {}), 8))
    return replace(config, attributes=attributes)


def discretised(
    config: TableConfig, training: pl.DataFrame, held_out: pl.DataFrame, cut: pl.DataFrame | None
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Both parts without gaps. Held-out rows always take the training rows' modes."""
    parts = [coded(config, part) for part in (training, held_out)]
    modes = [pl.col(column.name).fill_null(column.drop_nulls().mode().min()) for column in parts[0]]
    X, unseen = (part.with_columns(modes) for part in parts)
    if cut is not None:
        X = cut.select(
            pl.col(name).replace_strict(names := interval_names(kind.cuts), range(len(names)))
            if isinstance(kind, Numeric)
            else name
            for name, kind in config.attributes.items()
        )
    return X, unseen


def coded(config: TableConfig, table: pl.DataFrame) -> pl.DataFrame:
    """The attributes, with each number as the position of its interval."""
    columns = {name: table[name] for name in config.attributes}
    for name, kind in config.attributes.items():
        if isinstance(kind, Numeric):
            numbers = numbers_of(table[name], {})
            positions = pl.Series(np.searchsorted(kind.cuts, numbers, side="right"))
            columns[name] = positions.scatter(np.flatnonzero(np.isnan(numbers)), None)
    return pl.DataFrame(columns)


def as_features(config: TableConfig, X: pl.DataFrame, unseen: pl.DataFrame) -> list[np.ndarray]:
    """Intervals keep their order; each category becomes a column."""
    encoder = make_column_transformer(
        (
            OneHotEncoder(handle_unknown="ignore", sparse_output=False),
            [name for name, kind in config.attributes.items() if not isinstance(kind, Numeric)],
        ),
        remainder="passthrough",
    )
    return [encoder.fit_transform(X), encoder.transform(unseen)]


def reduct_size(X: pl.DataFrame, y: pl.Series) -> int:
    table = X.with_columns(y)
    config, _ = infer_table(table, Choices(method="granularity", categorical=X.columns))
    block, _ = Encoder(config).encode(table)
    [event] = Pipeline("table", config).run([block], None)
    return len(event.reduct)
