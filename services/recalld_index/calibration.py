"""The figures that depend on how a model spreads its cosines. docs/search.md says how they were chosen."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True, slots=True)
class Calibration:
    relevant: float
    similar_fact: float
    similar_rule: float


GRANITE = Calibration(relevant=0.68, similar_fact=0.8, similar_rule=0.85)
