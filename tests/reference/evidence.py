"""The score of `robust` as the textbook formula, on plain lists."""

from collections import Counter
from math import exp, lgamma, log


def prior(labels):
    """Half a row for each effective label, spread as the labels are."""
    shares = {label: count / len(labels) for label, count in Counter(labels).items()}
    weight = exp(-sum(share * log(share) for share in shares.values())) / 2
    return {label: weight * share for label, share in shares.items()}


def marginal_likelihood(classes, labels):
    """In nats: the Dirichlet-multinomial chance of the labels within their classes."""
    weights = prior(labels)
    total = sum(weights.values())
    cells = Counter(zip(classes, labels, strict=True))
    return sum(
        lgamma(count + weights[label]) - lgamma(weights[label])
        for (_, label), count in cells.items()
    ) - sum(lgamma(size + total) - lgamma(total) for size in Counter(classes).values())


def left_out(classes, labels):
    """For each row, the log chance of its label given the other rows of its class."""
    weights, rows = prior(labels), list(zip(classes, labels, strict=True))
    return [
        log(rows.count((group, label)) - 1 + weights[label])
        - log(classes.count(group) - 1 + sum(weights.values()))
        for group, label in rows
    ]
