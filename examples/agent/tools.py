import statistics
from dataclasses import dataclass

from eddyflow import handler


@dataclass
class Spread:
    median: float
    deviation: float


@handler
def spread(values: list[float]) -> Spread:
    return Spread(median=statistics.median(values), deviation=round(statistics.pstdev(values), 1))
