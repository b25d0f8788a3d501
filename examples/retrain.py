"""Retrain a model whenever a table's reduct changes.

    python examples/retrain.py CONFIG TABLE ROWS.csv MODEL.joblib

ROWS.csv stands for wherever you keep recent training rows. Needs the `sklearn` extra.
"""

import sys
from pathlib import Path

import joblib
import polars as pl
from sklearn.compose import make_column_transformer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

from stream_reduct.api.client import follow
from stream_reduct.config.file import load_config
from stream_reduct.config.table import Categorical, TableConfig


def train(rows: pl.DataFrame, table: TableConfig, reduct: tuple[str, ...]) -> Pipeline:
    categories = [name for name in reduct if isinstance(table.attributes[name], Categorical)]
    encoder = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), categories),
        remainder="passthrough",
    )
    rows = rows.drop_nulls(table.label)
    model = make_pipeline(encoder, DecisionTreeClassifier(min_samples_leaf=5, random_state=0))
    return model.fit(rows.select(reduct), rows[table.label])


def main(config_path: str, name: str, rows_path: str, model_path: str) -> None:
    config = load_config(Path(config_path))
    for event in follow(config, name):
        if not event.reduct:
            continue
        model = train(
            pl.read_csv(rows_path, infer_schema_length=None), config.tables[name], event.reduct
        )
        # Swapped in whole, so that whoever serves the model never loads half a file.
        joblib.dump(model, unfinished := Path(f"{model_path}.new"))
        unfinished.replace(model_path)
        print(f"version {event.version}: trained on {', '.join(event.reduct)}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
