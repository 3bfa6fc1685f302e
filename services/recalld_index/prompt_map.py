"""A learned turn of a prompt's vector, toward the notes on software that such a prompt needs.

The model finds texts that say the same, while a developer's prompt names a symptom or a task, and needs its cause or
its convention. training/fit_prompt_map.py makes the file.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from recalld_index.encoder import Encoder, Vector

FILE = Path(__file__).with_suffix(".npz")

_PROBE = "Which model made this vector?"
_SAME_MODEL = 0.98


@dataclass(frozen=True, slots=True)
class PromptMap:
    # Each column gives one number from a vector. The last is the log odds that the prompt is about software.
    weights: Vector
    biases: Vector

    @classmethod
    def load(cls, encoder: Encoder) -> "PromptMap | None":
        """It fits one model, under whatever name or in whichever folder."""
        with np.load(FILE) as saved:
            ours, theirs = _probe(encoder), saved["probe"]
            if ours.shape != theirs.shape or ours @ theirs < _SAME_MODEL:
                return None
            return cls(saved["weights"].astype(np.float32), saved["biases"])

    def save(self, encoder: Encoder, examples: str) -> None:
        """`examples` names what it was fitted to, so that a test can tell when it must be fitted again."""
        weights = self.weights.astype(np.float16)
        np.savez(FILE, probe=_probe(encoder), weights=weights, biases=self.biases, examples=examples)

    def turn(self, prompt: Vector) -> Vector:
        """Prompts on other subjects stay nearly as they are, since turning them finds less."""
        mapped = prompt @ self.weights + self.biases
        return (prompt + mapped[:-1] * sigmoid(mapped[-1])).astype(np.float32)


def sigmoid(odds: Vector) -> Vector:
    chances: Vector = 1 / (1 + np.exp(-odds))
    return chances


def _probe(encoder: Encoder) -> Vector:
    return encoder.encode(encoder.tokens(_PROBE))
