"""The demo's made-up loans, with two incidents: an input that breaks, and a rule that changes."""

import numpy as np
import polars as pl

ROWS = 20_000
OUTAGE_ROWS = range(5000, 6500)
"""In these rows, applications from the web and the app lose their `OUTAGE_FIELD`."""
OUTAGE_FIELD = "income"
DRIFT_ROW = 10_000
"""From here on, `AFTER` decides who defaults instead of `BEFORE`."""
WRONG_LABELS = 0.05
LABEL = "defaulted"
BEFORE = ("income", "employment")
AFTER = ("income", "rate_type", "region")

_COLUMNS = {
    "age": ["18-29", "30-44", "45-59", "60+"],
    "region": ["north", "east", "south", "west"],
    "income": ["low", "middle", "high"],
    "employment": ["permanent", "temporary", "self-employed"],
    "housing": ["rent", "own", "mortgage"],
    "education": ["school", "college", "university"],
    "dependants": ["0", "1", "2", "3+"],
    "purpose": ["car", "home", "study", "business", "travel"],
    "term": ["12 months", "36 months", "60 months"],
    "rate_type": ["fixed", "variable"],
    "channel": ["branch", "web", "app", "broker"],
    "co_signer": ["no", "yes"],
}

DESCRIPTION = (
    f"{ROWS:,} made-up loans with {len(_COLUMNS)} attributes; {WRONG_LABELS:.0%} of the labels are "
    f"wrong. A faulty release will lose half of the incomes in rows {OUTAGE_ROWS.start:,} to "
    f"{OUTAGE_ROWS.stop:,}, and at row {DRIFT_ROW:,} interest rates will jump, which changes who "
    "defaults. Here is what stream-reduct finds without being told:"
)


def loans(seed: int) -> pl.DataFrame:
    """The same seed gives the same loans. The label is the last column."""
    random = np.random.default_rng(seed)
    frame = pl.DataFrame(
        {
            name: pl.Series(values).gather(random.integers(len(values), size=ROWS))
            for name, values in _COLUMNS.items()
        }
    )
    stretched = pl.col("income") != "high"
    before = stretched & (pl.col("employment") != "permanent")
    after = stretched & (pl.col("rate_type") == "variable") & (pl.col("region") != "north")
    defaults = pl.when(pl.int_range(ROWS) < DRIFT_ROW).then(before).otherwise(after)
    recorded = defaults ^ pl.Series(random.random(ROWS) < WRONG_LABELS)
    during_outage = pl.int_range(ROWS).is_between(OUTAGE_ROWS.start, OUTAGE_ROWS.stop, "left")
    lost = during_outage & pl.col("channel").is_in(["web", "app"])
    return frame.with_columns(
        pl.when(~lost).then(OUTAGE_FIELD),
        pl.when(recorded).then(pl.lit("yes")).otherwise(pl.lit("no")).alias(LABEL),
    )
