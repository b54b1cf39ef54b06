"""DeepAPD's training as published: one framework a step, with most probes near maxima."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from apdviz.networks.deepapd import DeepAPD, DeepAPDSize
from apdviz.networks.scope import STATES
from apdviz.networks.weights import starting_network
from apdviz.training.loop import Schedule, label_files, tanimoto_loss
from apdviz.training.targets import Targets, load_targets

NEAR_SHARE = 0.9  # of the probes
DEVELOPMENT_PROBES = 2_000  # at least, so that the best checkpoint is not chosen by noise


@dataclass(frozen=True)
class Preset:
    size: DeepAPDSize
    probes: int  # in a step
    schedule: Schedule


PRESETS = {
    "shipped": Preset(DeepAPDSize(), 500, Schedule(3_000, 2e-3)),
    # The paper gives neither its dropout, its depth, nor the length of its runs.
    "paper": Preset(
        DeepAPDSize(width=128, dropout=0.1, constrained=False),
        6_000,
        Schedule(1_000_000, 5e-5, checks=200, as_published=True),
    ),
}


class DeepAPDCourse:
    def __init__(
        self,
        folder: Path,
        start: Path | None = None,
        seed: int = 0,
        limit: int | None = None,
        preset: Preset = PRESETS["shipped"],
        states: tuple[str, ...] = tuple(STATES),
    ) -> None:
        """One of `states` makes a single task. `limit` is the most training frameworks to use."""
        self.network = starting_network(DeepAPD, preset.size, start, seed)
        if start and len(self.network.size.states) == 1:
            # A single-task model has one trained readout, and every new task starts from it.
            trained = self.network.readouts[self.network.size.states[0]].state_dict()
            for state in states:
                self.network.readouts[state].load_state_dict(trained)
        self.network.size = replace(self.network.size, states=states)
        self.probes = preset.probes
        # Read as needed: a large set of these would not fit in memory.
        self.labels = label_files(folder, "train", limit)
        self.development = label_files(folder, "development")
        self.difficulty: dict[str, float] = {}

    def hidden_matrices(self) -> list[Tensor]:
        return [
            parameter
            for name, parameter in self.network.named_parameters()
            if parameter.ndim == 2 and len(parameter) > 1 and name != "elements.weight"
        ]

    def accumulate_gradients(self, rng: np.random.Generator) -> None:
        targets = load_targets(self.labels[rng.integers(len(self.labels))])
        self.losses(targets, self.probes, rng).sum().backward()

    def check(self) -> tuple[float, str]:
        rng, probes = np.random.default_rng(0), max(self.probes, DEVELOPMENT_PROBES)
        each = [self.losses(load_targets(path), probes, rng) for path in self.development]
        losses = torch.stack(each).mean(dim=0).tolist()
        scores = zip(self.network.size.states, losses, strict=True)
        line = ", ".join(f"{state} {1 - loss:.4f}" for state, loss in scores)
        return float(np.mean(losses)), f"Tanimoto {line}"

    def losses(self, targets: Targets, probes: int, rng: np.random.Generator) -> Tensor:
        """One for each state, all on probes drawn round the maxima of one of them."""
        size = self.network.size
        points = targets.coarse if size.constrained else targets.fine
        rows = [list(STATES).index(state) for state in size.states]
        near = round(NEAR_SHARE * probes)
        pools = ((points.near_maximum[rng.choice(rows)], near), (points.uniform, probes - near))
        chosen = np.concatenate([rng.choice(np.flatnonzero(pool), n) for pool, n in pools])
        embeddings = torch.cat(list(self.network.embed(targets.framework, points.frac[chosen])))
        gas, target = (
            torch.as_tensor(array[:, chosen], device=embeddings.device)
            for array in (points.gas, points.target + np.float32(1e-30))
        )
        return torch.stack(
            [
                tanimoto_loss(self.network.log_density(embeddings, state, gas[n]), target[n])
                for state, n in zip(size.states, rows, strict=True)
            ]
        )
