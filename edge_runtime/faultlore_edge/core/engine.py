"""The one engine behind `score`, `report` and `run`: steps in, results and events out."""

from collections.abc import Callable

import numpy as np

from faultlore_edge.core.alarms import Alarm
from faultlore_edge.core.arrays import Codes, Floats
from faultlore_edge.core.detection import Detector
from faultlore_edge.core.events import Episodes
from faultlore_edge.core.knowledge import Knowledge
from faultlore_edge.core.matching import Matches
from faultlore_edge.core.model import Model
from faultlore_edge.core.results import DECIMALS, rankings, sensor_scores, showing, unusable
from faultlore_edge.core.steps import Status, Steps, iso_times
from faultlore_edge.core.windows import Lookback, Phase, Segmenter, trusted
from faultlore_schemas.names import UNKNOWN
from faultlore_schemas.results import Event, Result, State

DEFAULT_TOP = 5


class Engine:
    """One asset's running state. How a stream is cut into batches never changes its results."""

    def __init__(self, model: Model, knowledge: Knowledge, top: int = DEFAULT_TOP) -> None:
        self.model = model
        self.knowledge = knowledge
        self.on_scores: Callable[[Floats], None] | None = None
        """Is given every sensor's score, in order, for the results that have `sensors`."""
        self._top = top
        self._segmenter = Segmenter()
        self._episodes = Episodes(model.window)
        settings = model.manifest.detection
        self._detection = (
            (Detector(model.detection), Alarm(settings)) if model.detection and settings else None
        )
        self._restart()

    @property
    def alarm(self) -> bool:
        return self._episodes.open is not None

    def process(self, steps: Steps) -> tuple[list[Result], list[Event]]:
        results: list[Result] = []
        events: list[Event] = []
        for phase, span, fresh in self._segmenter.split(steps):
            if fresh:
                self._restart()
            for start in range(span.start, span.stop, self.model.block):
                stop = min(start + self.model.block, span.stop)
                block = steps if stop - start == len(steps) else steps[start:stop]
                results += self._block(phase, block, events)
        return results, events

    def silence(self, time_ns: int) -> Result:
        """What to say when a live feed has stopped. It changes nothing."""
        return self._undiagnosed("no_data", iso_times(np.array([time_ns]))[0])

    def take_over(self, old: "Engine", history: Steps) -> None:
        """Replace `old` without a new warm-up, and without ending its episode."""
        self.process(history)
        self._episodes.open = old._episodes.open
        if self._detection:
            self._detection[1].on = old.alarm

    def _restart(self) -> None:
        """Start the windows again. The alarm stays as it was: a gap is no news of the machine."""
        width = self.model.layout.frame_width
        self._extractor_lookback = Lookback(self.model.manifest.diagnosis.window, width)
        self._detector_lookback = Lookback(self.model.detection_window, width)
        self._cold_steps = self.model.warm_up - 1
        if self._detection:
            self._detection[0].restart()

    def _undiagnosed(self, state: State, time: str | None) -> Result:
        episode = self._episodes.open if state != "off" else None
        return {
            "time": time,
            "state": state,
            "alarm": episode is not None,
            "fault": episode["fault"] if episode else None,
            "cause": episode["cause"] if episode else None,
            "suspect": episode["suspect"] if episode else None,
            "showing": [],
            "ranking": [],
            "attributes": {"predicted": {}, "agree": []},
            "sensors": [],
            "unusable": {},
            "export": self.model.id,
            "knowledge": self.knowledge.version,
        }

    def _block(self, phase: Phase, steps: Steps, events: list[Event]) -> list[Result]:
        states: tuple[State, ...] = ("warming_up", "no_data", "off")
        results = [self._undiagnosed(states[phase], time) for time in iso_times(steps.times)]
        flaws = unusable(self.model.layout.names, steps.status)
        for result, row, flawed in zip(results, steps.rows.tolist(), flaws, strict=True):
            result["unusable"] = flawed
            if row >= 0:
                result["row"] = row
        if phase is Phase.LIVE:
            self._diagnose(steps, results, events)
        elif phase is Phase.OFF and self._detection:
            self._detection[1].clear()
            if event := self._episodes.observe(results[0], beyond_limit=False):
                events.append(event)
        return results

    def _diagnose(self, steps: Steps, results: list[Result], events: list[Event]) -> None:
        layout, matcher = self.model.layout, self.knowledge.matcher
        frames = layout.frames(steps.values)
        for_detector = self._detector_lookback.extend(frames)
        for_extractor = self._extractor_lookback.extend(trusted(layout, frames, steps.status))
        cold = min(self._cold_steps, len(steps))
        self._cold_steps -= cold
        if not (results := results[cold:]):
            return
        matches = matcher.match(self.model.extract(for_extractor[cold:]))
        ranked = rankings(matcher, matches.probabilities, self._top)
        predicted = matches.predicted.round(DECIMALS).tolist()
        for result, ranking, values in zip(results, ranked, predicted, strict=True):
            result["ranking"] = ranking
            result["attributes"]["predicted"] = dict(zip(matcher.columns, values, strict=True))
        levels = self._detect(for_detector[cold:], steps.status[cold:], matches, results)
        for step, (result, level) in enumerate(zip(results, levels, strict=True)):
            if result["state"] == "fault":
                self._name_fault(result, matches, step)
            if event := self._episodes.observe(result, level > 1):
                events.append(event)

    def _detect(
        self, sequence: Floats, status: Codes, matches: Matches, results: list[Result]
    ) -> list[float]:
        """Fill in the alarm and the sensors; return each step's level against the limit."""
        if not self._detection:
            # Health was never shown, so the only question left is which fault this is.
            for result in results:
                result.update({"state": "fault", "alarm": False})
            return [0.0] * len(results)
        detector, alarm = self._detection
        names = self.model.layout.names
        found = detector.detect(sequence, status)
        if self.on_scores:
            self.on_scores(found.scores)
        levels = found.level
        if matches.excused.any():
            # The matcher never sees a stuck or out-of-range sensor, so it cannot excuse one.
            levels = np.where(matches.excused & (status < Status.STUCK).all(axis=1), 0.0, levels)
        scores = sensor_scores(names, found, status, self._top)
        alarms, suspects = alarm.update(levels).tolist(), found.suspect.tolist()
        shown = showing(names, found, self._top) if any(alarms) else []
        for step, result in enumerate(results):
            on, suspect = alarms[step], suspects[step]
            result["sensors"] = scores[step]
            result["alarm"] = on
            result["state"] = "fault" if on else "healthy"
            result["fault"] = None
            result["suspect"] = names[suspect] if on and suspect >= 0 else None
            result["cause"] = ("sensor" if suspect >= 0 else "process") if on else None
            if on:
                result["showing"] = shown[step]
        return list(levels.tolist())

    def _name_fault(self, result: Result, matches: Matches, step: int) -> None:
        # An unusable sensor is hidden from the matcher, so the ranking says nothing about it.
        if (
            not result["ranking"]
            or matches.unknown[step]
            or result["suspect"] in result["unusable"]
        ):
            result["fault"] = UNKNOWN
            return
        best = int(matches.probabilities[step].argmax())
        result["fault"] = result["ranking"][0]["fault"]
        result["attributes"]["agree"] = self.knowledge.matcher.agreeing(
            matches.predicted[step], best
        )
