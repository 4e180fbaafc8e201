"""A record's sharp features in one sentence."""

from collections.abc import Sequence

from ...events import Events
from ...events.cleaning import spell_seconds
from .features import Feature

MOST_LISTED = 5


def _one(feature: Feature, events: Events) -> str:
    when = f"{feature.time:.0f} s"
    if events.origin is not None:
        one_day = events.timestamp(events.start).date() == events.timestamp(events.end).date()
        when = format(events.timestamp(feature.time), "%H:%M:%S" if one_day else "%Y-%m-%d %H:%M:%S")
    size = f" by a factor of {float(f'{feature.size:.2g}'):g}" * bool(feature.size)
    duration = f" over {spell_seconds(float(f'{feature.duration:.3g}'))}" * bool(feature.duration)
    kind = f"steep {feature.kind}" if feature.kind in ("open", "close") else feature.kind
    return f"{'an' if kind == 'auction' else 'a'} {kind} at {when}{size}{duration}"


def in_words(features: Sequence[Feature], events: Events) -> str:
    """Where there are many, those that add or remove the most events."""
    largest = sorted(features, key=lambda x: -(x.duration or events.duration) * abs(x.size - 1))[:MOST_LISTED]
    more = f"; and {len(features) - MOST_LISTED} smaller features" * (len(features) > MOST_LISTED)
    return f"The baseline has {'; '.join(_one(x, events) for x in features if x in largest)}{more}."
