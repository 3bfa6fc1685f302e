"""Fit the prompt map to the default model, and write it into the index's package. It takes a few minutes.

    python -m training.fit_prompt_map

The examples are invented, model-written and model-labelled. Each file is one memory: a line has a note and the prompts
that need it, or only prompts, which need no note. general.txt has more of those, for any memory on software.
"""

import hashlib
import json
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from recalld_core.settings import Settings
from recalld_index.encoder import Encoder, Vector
from recalld_index.models import prepare_model
from recalld_index.prompt_map import PromptMap, sigmoid

EXAMPLES = Path(__file__).parent / "examples"
NO_NOTE = -1

# Cosines lie close together, so they are stretched before they count as log odds.
SHARPNESS = 22
# What the map pays for its size.
RESTRAINT = 70
# Beside ranking a prompt's note first, the map lifts it over a floor, and keeps other prompts' best notes under it.
# The floor is a cosine, and so a little under `calibration.RELEVANT`.
FLOOR = 0.61
OVER_WEIGHT = 0.3
UNDER_WEIGHT = 0.5
# Each memory gets one share of the general prompts. All of them would outweigh its own.
SHARES = 7
STEPS = 50
MOMENTUM = 0.85


@dataclass(frozen=True)
class Memory:
    notes: Vector
    prompts: Vector
    # The number of each prompt's note.
    answers: NDArray[np.intp]

    @classmethod
    def read(cls, path: Path, embed: Callable[[Sequence[str]], Vector]) -> "Memory":
        lines = [json.loads(line) for line in path.read_bytes().splitlines()]
        notes = [line["note"] for line in lines if "note" in line]
        prompts = [prompt for line in lines for prompt in line["prompts"]]
        answers = [notes.index(line["note"]) if "note" in line else NO_NOTE for line in lines for _ in line["prompts"]]
        return cls(embed(notes), embed(prompts), np.array(answers))

    def with_general(self, prompts: Vector) -> "Memory":
        return Memory(
            self.notes, np.vstack([self.prompts, prompts]), np.append(self.answers, np.full(len(prompts), NO_NOTE))
        )

    def slopes(self, turned: Vector) -> Vector:
        """How the loss changes with each of the turned prompts."""
        odds: Vector = SHARPNESS * (turned @ self.notes.T)
        rows, has_note = np.arange(len(turned)), self.answers != NO_NOTE
        shares = np.exp(odds - odds.max(axis=1, keepdims=True))
        errors = shares / shares.sum(axis=1, keepdims=True) * has_note[:, None]
        judged = np.where(has_note, self.answers, odds.argmax(axis=1))
        passes = sigmoid(odds[rows, judged] - SHARPNESS * FLOOR)
        errors[rows, judged] += np.where(has_note, OVER_WEIGHT * (passes - 1) - 1, UNDER_WEIGHT * passes)
        slopes: Vector = SHARPNESS * (errors @ self.notes)
        return slopes


def inputs(prompts: Vector, centre: Vector) -> Vector:
    """Centred, since all vectors share much, and with a constant for the bias."""
    return np.column_stack([prompts - centre, np.ones(len(prompts), np.float32)])


def fit_turn(memories: Sequence[Memory], centre: Vector) -> Vector:
    """Gradient descent, in steps that are scaled to the spread of the prompts and of the notes."""
    prompts = [inputs(memory.prompts, centre) for memory in memories]
    by_prompts = _step_scale(np.vstack(prompts))
    by_notes = _step_scale(np.vstack([memory.notes for memory in memories]))
    rate = 0.002 / sum(map(len, prompts))
    turn = np.zeros((len(centre) + 1, len(centre)), np.float32)
    speed = np.zeros_like(turn)
    for _ in range(STEPS):
        ahead = turn + MOMENTUM * speed
        slope = RESTRAINT * ahead
        for memory, rows in zip(memories, prompts, strict=True):
            slope += rows.T @ memory.slopes(memory.prompts + rows @ ahead)
        speed = MOMENTUM * speed - rate * by_prompts @ slope @ by_notes
        turn += speed
    return turn


def _step_scale(rows: Vector) -> Vector:
    return np.linalg.inv(rows.T @ rows / len(rows) + 0.02 * np.eye(rows.shape[1])).astype(np.float32)


def fit_subject(software: Vector, other: Vector) -> Vector:
    """Logistic regression by Newton's method, with both sides weighing the same."""
    rows = np.vstack([software, other])
    is_software = np.arange(len(rows)) < len(software)
    weights = np.where(is_software, 1, len(software) / len(other))
    restraint = 0.1 * np.eye(rows.shape[1])
    odds = np.zeros(rows.shape[1], np.float32)
    for _ in range(12):
        chances = sigmoid(rows @ odds)
        curvature = rows.T * (weights * chances * (1 - chances)) @ rows + restraint
        odds -= np.linalg.solve(curvature, rows.T @ (weights * (chances - is_software)) + restraint @ odds)
    return odds


def fit(software: Sequence[Memory], other: Sequence[Memory], general: Vector) -> PromptMap:
    on_software, on_other = (np.vstack([m.prompts[m.answers != NO_NOTE] for m in side]) for side in (software, other))
    centre = on_software.mean(axis=0)
    memories = [memory.with_general(general[number % SHARES :: SHARES]) for number, memory in enumerate(software)]
    subject = fit_subject(inputs(on_software, centre), inputs(on_other, centre))
    both = np.column_stack([fit_turn(memories, centre), subject])
    return PromptMap(both[:-1], both[-1] - centre @ both[:-1])


def digest_of_examples() -> str:
    files = sorted([*EXAMPLES.glob("*/*.jsonl"), EXAMPLES / "general.txt"])
    return hashlib.sha256("".join(path.read_text(encoding="utf-8") for path in files).encode()).hexdigest()


def main() -> None:
    with closing(Encoder(prepare_model(Settings.model_fields["model"].default, Settings().cache))) as encoder:

        def embed(texts: Sequence[str]) -> Vector:
            return np.array([encoder.encode(encoder.tokens(text)) for text in texts])

        software, other = (
            [Memory.read(path, embed) for path in sorted(EXAMPLES.glob(f"{side}/*.jsonl"))]
            for side in ("software", "other")
        )
        general = embed((EXAMPLES / "general.txt").read_text(encoding="utf-8").splitlines())
        fit(software, other, general).save(encoder, digest_of_examples())


if __name__ == "__main__":
    main()
