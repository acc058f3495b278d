"""Quality codes, whose meaning differs from vendor to vendor."""

import re
from collections.abc import Collection

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from faultlore_edge.core.arrays import Bools
from faultlore_edge.tables import listed
from faultlore_schemas.files import FileOptions, setting
from faultlore_schemas.names import name_key
from faultlore_trainer.recordings.arrow import distinct

GOOD_WORD = re.compile(r"good.*|ok|okay|valid|true|gut")
BAD_WORD = re.compile(r"(bad|uncertain|questionable|stale|invalid|false|error|fail).*")
OPC_DA_GOOD = range(192, 256)
OPC_UA_NOT_GOOD = 0x40000000


def is_good_code(text: str, options: FileOptions) -> bool:
    """Whether `text` says "good" in a way that a measurement or a machine's "OK" would not."""
    code = _code(text)
    return code == "192" or code.startswith("good") or code in _stated(options)


def _code(text: str) -> str:
    key = re.sub(r"[.,]0+$", "", name_key(text))
    return str(int(key, 16)) if re.fullmatch("0x[0-9a-f]{1,8}", key) else key


def _stated(options: FileOptions) -> set[str]:
    return {_code(str(code)) for code in options.good_quality}


class Codes:
    """A file's codes. They are judged once all are in: 0 is bad beside 192, and good in OPC UA."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}

    def read(self, column: pa.Array) -> NDArray[np.uint32]:
        texts, which = distinct(column)
        numbers = [self._numbers.setdefault(_code(text), len(self._numbers)) for text in texts]
        return np.array(numbers, dtype=np.uint32)[which]

    def verdicts(self, column_name: str, options: FileOptions) -> Bools:
        """For each number that `read` gave, whether it means bad. ValueError if that is unclear."""
        codes = set(self._numbers) - {"", "null", "nan"}
        good = (_stated(options) & codes) or _good(codes, name_key(column_name), options)
        return np.array([code in codes - good for code in self._numbers], dtype=bool)


def _good(codes: Collection[str], column: str, options: FileOptions) -> set[str]:
    good = {code for code in codes if GOOD_WORD.fullmatch(code)}
    numbers = {int(code) for code in codes if re.fullmatch("-?[0-9]{1,12}", code)}
    if "validity" in column and numbers <= {0, 1, 2}:  # WinCC
        return good | {"1"}
    if 192 in numbers or "dataintegrity" in column or "opc" in column:
        return good | {str(number) for number in numbers if number in OPC_DA_GOOD}
    if numbers and all(number == 0 or abs(number) >= OPC_UA_NOT_GOOD for number in numbers):
        return good | {"0"}
    unclear = {code for code in codes if not BAD_WORD.fullmatch(code)}
    if good or not unclear or options.good_quality:
        return good
    if len(codes) == 1:
        return unclear
    advice = setting("good_quality", "[the good ones]")
    raise ValueError(
        f"which of the quality codes {listed(sorted(codes))} mean good? Please {advice}"
    )
