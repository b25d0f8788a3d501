"""The fit over a stream's whole life, in a bounded number of points."""

from itertools import pairwise

from msgspec.structs import replace

from stream_reduct.monitor.notices import FitPoint

MAX_POINTS = 64


def extended(history: tuple[FitPoint, ...], point: FitPoint) -> tuple[FitPoint, ...]:
    """Add a point, and make room by joining the two that cover the fewest rows for their age."""
    points = [*history, point]
    if len(points) > MAX_POINTS:
        ends = [each.seen for each in points]
        # The first point stays, since it says where the history begins.
        now = point.seen + 1
        spans = [(end - start) / (now - start) for start, end in zip(ends, ends[2:], strict=False)]
        at = spans.index(min(spans)) + 1
        older, newer = (max(end - start, 1) for start, end in pairwise(ends[at - 1 : at + 2]))
        fit = (points[at].fit * older + points[at + 1].fit * newer) / (older + newer)
        points[at : at + 2] = [replace(points[at + 1], fit=round(fit, 3))]
    return tuple(points)
