"""Real tables with decoys, the model that judges a choice of columns, and the peers' choices."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import joblib
import lightgbm
import numpy as np
import polars as pl
from boruta import BorutaPy
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import accuracy_score, r2_score, roc_auc_score

from benchmarks.harness import shared_table

DECOY = "shuffled "
_BINS = 16
_on_disk = joblib.Memory(Path.home() / ".cache" / "stream-reduct" / "quality", verbose=0).cache


@dataclass(frozen=True)
class Table:
    """`frame` is what the product gets. `values` has the same as numbers, for everything else."""

    frame: pl.DataFrame
    values: np.ndarray
    labels: np.ndarray
    """Classes as integers, or a measurement as floats."""

    @classmethod
    def read(cls, name: str) -> Self:
        """With a shuffled copy of each column. Flights lose `dep_delay`, which makes them easy."""
        frame = pl.read_csv(shared_table(name), infer_schema_length=None)
        label, frame = frame["class"], frame.drop("class", "dep_delay", strict=False)
        random = np.random.default_rng(0)
        decoys = [each[random.permutation(len(each))].alias(DECOY + each.name) for each in frame]
        frame = frame.with_columns(decoys)
        values = frame.with_columns((~pl.selectors.numeric()).rank("dense")).cast(pl.Float64)
        labels = label.cast(pl.Float64) if name == "ames" else label.rank("dense").cast(int) - 1
        return cls(frame, values.to_numpy(), labels.to_numpy())

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: slice | np.ndarray) -> Self:
        return type(self)(self.frame[rows], self.values[rows], self.labels[rows])

    @property
    def originals(self) -> list[str]:
        return self.frame.columns[: self.frame.width // 2]

    @property
    def texts(self) -> np.ndarray:
        return np.array([not kind.is_numeric() for kind in self.frame.dtypes])

    def split(self, seed: int) -> tuple[Self, Self]:
        """70% to select and train on, and 30% held out."""
        train, test = np.split(
            np.random.default_rng(seed).permutation(len(self)), [len(self) * 7 // 10]
        )
        return self[train], self[test]

    def named(self, columns: Iterable[int]) -> list[str]:
        return [self.frame.columns[each] for each in columns]


def fit(values: np.ndarray, labels: np.ndarray, texts: np.ndarray, **settings) -> lightgbm.Booster:
    """100 trees on one thread."""
    if labels.dtype.kind == "f":
        settings["objective"] = "regression"
    elif labels.max() == 1:
        settings["objective"] = "binary"
    else:
        settings |= {"objective": "multiclass", "num_class": labels.max() + 1}
    rows = lightgbm.Dataset(values, labels, categorical_feature=np.flatnonzero(texts).tolist())
    return lightgbm.train(settings | {"verbose": -1, "num_threads": 1}, rows, 100)


def points(train: Table, test: Table, names: Iterable[str]) -> float:
    """Held-out AUC, accuracy or R², times 100. Without columns the model knows only the labels."""
    at = np.flatnonzero(np.isin(train.frame.columns, list(names)))
    known, asked = (
        each.values[:, at] if len(at) else np.zeros((len(each), 1)) for each in (train, test)
    )
    return _points(known, train.labels, train.texts[at], asked, test.labels)


@_on_disk
def _points(values, labels, texts, held_out, truth) -> float:
    predicted = fit(values, labels, texts, max_bin=63).predict(held_out, num_threads=1)
    if predicted.ndim > 1:
        return 100 * accuracy_score(truth, predicted.argmax(axis=1))
    return 100 * (r2_score if labels.dtype.kind == "f" else roc_auc_score)(truth, predicted)


def by_gain(table: Table, count: int) -> list[str]:
    return table.named(np.argsort(-_gains(table.values, table.labels, table.texts))[:count])


@_on_disk
def _gains(values, labels, texts) -> np.ndarray:
    return fit(values, labels, texts, max_bin=63).feature_importance("gain")


def by_information(table: Table, count: int) -> list[str]:
    columns, label = _binned(table)
    return table.named(np.argsort([-_information(each, label) for each in columns])[:count])


def by_mrmr(table: Table, count: int) -> list[str]:
    """Peng, Long and Ding: information on the label, less its mean with the chosen columns."""
    columns, label = _binned(table)
    relevance = np.array([_information(each, label) for each in columns])
    chosen, redundancy = [], np.zeros(len(columns))
    for _ in range(count):
        chosen.append(int(np.argmax(relevance - redundancy / max(len(chosen), 1))))
        redundancy += [_information(each, columns[chosen[-1]]) for each in columns]
        relevance[chosen[-1]] = -np.inf
    return table.named(chosen)


def by_boruta(table: Table) -> tuple[list[str], float]:
    """The confirmed columns, and the CPU seconds that they took."""
    confirmed, seconds = _boruta(np.nan_to_num(table.values, nan=-1e9), table.labels)
    return table.named(np.flatnonzero(confirmed)), seconds


@_on_disk
def _boruta(values, labels) -> tuple[np.ndarray, float]:
    kind = RandomForestRegressor if labels.dtype.kind == "f" else RandomForestClassifier
    start, forest = time.process_time(), kind(max_depth=5, max_features="sqrt")
    boruta = BorutaPy(forest, n_estimators=100, max_iter=50, random_state=0).fit(values, labels)
    return boruta.support_, time.process_time() - start


def _binned(table: Table) -> tuple[list[np.ndarray], np.ndarray]:
    def codes(column: np.ndarray, is_text: bool) -> np.ndarray:
        if not is_text and len(np.unique(column)) > _BINS:
            column = np.searchsorted(np.nanquantile(column, np.arange(1, _BINS) / _BINS), column)
        return np.unique(column, return_inverse=True)[1]

    label = codes(table.labels, table.labels.dtype.kind != "f")
    return list(map(codes, table.values.T, table.texts, strict=True)), label


def _information(one: np.ndarray, other: np.ndarray) -> float:
    return _entropy(one) + _entropy(other) - _entropy(one * (other.max() + 1) + other)


def _entropy(codes: np.ndarray) -> float:
    """With Miller and Madow's correction, without which columns of many values would win."""
    counts = np.bincount(codes)
    shares = counts[counts > 0] / len(codes)
    return -shares @ np.log(shares) + (len(shares) - 1) / (2 * len(codes))
