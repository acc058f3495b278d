"""Listening to a feed through the gateway's own router, to see how it differs from the export."""

import re
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from time import time_ns

import numpy as np

from faultlore_edge.core.backlog import Samples
from faultlore_edge.core.health import FOREVER
from faultlore_edge.core.intake import Intake
from faultlore_edge.core.layout import Layout
from faultlore_edge.core.steps import NO_TIME
from faultlore_edge.feeds.differences import Heard, differences
from faultlore_edge.feeds.filters import without_overlap
from faultlore_edge.feeds.router import Router
from faultlore_edge.tables import listed
from faultlore_schemas.feeds import FeedRule
from faultlore_schemas.manifest import Manifest
from faultlore_schemas.names import name_key
from faultlore_schemas.topics import SENSORS_ROOT

SAMPLES_KEPT = 200
MOST_SHOWN = 30


class Observer(Intake):
    """Keeps each sensor's newest samples as they came, instead of making steps of them."""

    def __init__(self, manifest: Manifest) -> None:
        super().__init__(Layout(manifest.sensors), manifest.intake, time_ns())
        self.settings = manifest.intake
        self.heard: dict[str, deque[Heard]] = {}

    def add(self, time: int | None, samples: Samples, now: int) -> None:
        for name, value in samples.items():
            level, spread = value, 0.0
            if isinstance(value, np.ndarray):
                with np.errstate(all="ignore"):
                    level, spread = value.mean(), value.std()
            kept = self.heard.setdefault(name, deque(maxlen=SAMPLES_KEPT))
            kept.append(Heard(None if time == NO_TIME else time, now, float(level), float(spread)))

    def findings(self) -> Iterator[str]:
        if silent := [name for name in self.layout.names if name not in self.heard]:
            yield f"not heard: {listed(silent, MOST_SHOWN)}"
        alike: dict[str, list[str]] = {}
        for name, limits in zip(self.layout.names, self.settings.limits, strict=True):
            on_change = self._hold_steps(name) == FOREVER
            step = self.settings.step_seconds
            for finding in differences(self.heard.get(name, ()), limits, step, on_change):
                alike.setdefault(finding, []).append(name)
        for finding, names in sorted(alike.items()):
            kind, _, detail = finding.partition(": ")
            everyone = len(names) == len(self.heard) > 1
            yield f"{kind}: {'every sensor' if everyone else listed(names, MOST_SHOWN)} {detail}"
        if count := self.counts["bad_payloads"]:
            example = f", such as {self.problem.message}" if self.problem else ""
            yield f"bad payloads: {count}{example}"
        if count := self.counts["retained"]:
            yield f"retained messages: {count} ignored, since their source may be dead"


class Survey:
    """It publishes nothing, not even a Sparkplug rebirth request."""

    def __init__(self, manifests: Mapping[str, Manifest], rules: Sequence[FeedRule]) -> None:
        self._observers = {asset: Observer(manifest) for asset, manifest in manifests.items()}
        silenced = [rule.model_copy(update={"rebirth_seconds": None}) for rule in rules]
        self._router = Router(silenced, self._observers)
        # All the default topics, so that a feed under another asset's name shows.
        self.filters = without_overlap([f"{SENSORS_ROOT}/#", *self._router.shared_filters])
        self._other_assets: set[str] = set()

    def receive(self, topic: str, payload: bytes, retained: bool) -> None:
        self._router.route(topic, payload, retained)
        root, _, rest = topic.partition("/")
        asset = rest.partition("/")[0]
        other = root == SENSORS_ROOT and asset not in self._observers
        if other and len(self._other_assets) < MOST_SHOWN:
            self._other_assets.add(asset)

    @property
    def heard_any(self) -> bool:
        return any(observer.heard for observer in self._observers.values())

    def report(self) -> Iterator[str]:
        for asset, observer in self._observers.items():
            findings = list(observer.findings())
            verdict = "" if findings else ", all as the export expects"
            yield f"{asset}: heard {len(observer.heard)} of {len(observer.layout)} sensors{verdict}"
            yield from (f"  {finding}" for finding in findings)
        silent = [n for o in self._observers.values() for n in o.layout.names if n not in o.heard]
        unmatched = sorted(self._router.directory.unmatched)
        for topic, tag in unmatched[:MOST_SHOWN]:
            yield f"unmatched tag: {tag!r} on {topic}{hint(tag, silent)}"
        if len(unmatched) > MOST_SHOWN:
            yield f"unmatched tags: {len(unmatched) - MOST_SHOWN} more"
        if self._other_assets and not all(o.heard for o in self._observers.values()):
            yield f"other assets are publishing: {listed(sorted(self._other_assets))}; see --asset"


def hint(tag: str, silent: Sequence[str]) -> str:
    """
    >>> print(hint("L1.P3.Flow", ["flow"]))
    ; to feed 'flow', set tag = "L1.P3.{sensor}"
    """
    names = {name_key(name): name for name in silent}
    leaf = re.split("[./]", tag)[-1]
    if leaf != tag and name_key(leaf) in names:
        pattern = tag.removesuffix(leaf) + "{sensor}"
        return f'; to feed {names[name_key(leaf)]!r}, set tag = "{pattern}"'
    similar = get_close_matches(name_key(leaf), names, 1)
    return f"; is it {names[similar[0]]!r}?" if similar else ""
