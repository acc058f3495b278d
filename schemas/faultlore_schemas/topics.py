"""The default MQTT topics."""

from dataclasses import dataclass

SENSORS_ROOT = "sensors"
GATEWAY_ROOT = "faultlore"


@dataclass(frozen=True)
class Topics:
    """The topics of one asset; `Topics("+")` gives the filters that match every asset."""

    asset: str

    @property
    def rows(self) -> str:
        return f"{SENSORS_ROOT}/{self.asset}"

    def sensor(self, name: str) -> str:
        return f"{self.rows}/{name}"

    @property
    def result(self) -> str:
        return self._own("result")

    @property
    def event(self) -> str:
        return self._own("event")

    @property
    def status(self) -> str:
        return self._own("status")

    @property
    def command(self) -> str:
        return self._own("command")

    @property
    def reply(self) -> str:
        return self._own("reply")

    @classmethod
    def of(cls, topic: str) -> "Topics":
        """The asset that one of the default topics belongs to."""
        return cls(topic.split("/")[1])

    def _own(self, leaf: str) -> str:
        return f"{GATEWAY_ROOT}/{self.asset}/{leaf}"
