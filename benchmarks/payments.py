"""Made-up card payments as JSON messages: 25 fields and about 375 bytes each."""

import numpy as np
import polars as pl

LABEL = "flagged"
RULE = ("channel", "country", "card")
"""These three fields determine the label. Every other one is drawn at random."""

CATEGORIES = {
    "channel": ["web", "app", "store", "phone"],
    "country": ["DE", "FR", "US", "GB", "BR", "IN", "JP", "NG", "MX", "PL"],
    "card": ["debit", "credit", "prepaid"],
    "brand": ["visa", "amex", "maestro", "jcb"],
    "currency": ["EUR", "USD", "GBP", "JPY", "BRL"],
    "device": ["ios", "android", "desktop", "till"],
    "browser": ["chrome", "safari", "firefox", "edge", None],
    "sector": ["food", "travel", "games", "fuel", "health", "retail"],
    "tier": ["new", "basic", "plus", "gold"],
    "language": ["en", "de", "fr", "pt", "ja", "es"],
    "shop": [f"s{number}" for number in range(500)],
    "secure": [True, False],
    "vpn": [True, False],
    "hour": list(range(24)),
    "tries": [1, 2, 3],
    "items": list(range(1, 13)),
}
NUMBERS = {
    "amount": 2,
    "fee": 2,
    "balance": 2,
    "risk_score": 3,
    "distance_km": 1,
    "age": 0,
    "account_days": 0,
    "latency_ms": 0,
}
"""Each with its decimal places."""


def payments(count: int, seed: int, wrong_labels: float = 0) -> pl.DataFrame:
    random = np.random.default_rng(seed)
    picks = {name: random.integers(len(values), size=count) for name, values in CATEGORIES.items()}
    columns = {name: pl.Series(CATEGORIES[name]).gather(pick) for name, pick in picks.items()}
    for name, places in NUMBERS.items():
        numbers = pl.Series(random.lognormal(3.5, 1.2, count)).round(places)
        columns[name] = numbers if places else numbers.cast(pl.Int64)
    channel, country, card = (picks[name] for name in RULE)
    flagged = (channel < 2) & (country >= 4) | (card == 2)
    columns[LABEL] = pl.Series(flagged ^ (random.random(count) < wrong_labels))
    return pl.DataFrame(columns)


def as_messages(frame: pl.DataFrame) -> list[bytes]:
    return frame.write_ndjson().encode().splitlines()
