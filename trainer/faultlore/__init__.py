"""faultlore from Python: train, load an export, score a DataFrame, teach."""

from faultlore.actions import load, teach, train
from faultlore.diagnoser import Diagnoser
from faultlore_edge.broker_options import BrokerOptions
from faultlore_schemas.errors import FaultloreError

__all__ = ["BrokerOptions", "Diagnoser", "FaultloreError", "load", "teach", "train"]
