"""What DeepAPD-Field learns from, and its loss."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from apdviz.errors import InputError
from apdviz.grid.similarity import noise_free_tanimoto
from apdviz.networks.field import FieldSize
from apdviz.networks.scope import is_too_deep
from apdviz.networks.trainable_field import TrainableField
from apdviz.networks.weights import starting_network
from apdviz.training.labels import Label, load_labels
from apdviz.training.loop import label_files, tanimoto_loss

LABELS_PER_STEP = 2
HARDEST = 0.1  # the difficulty of a label not yet seen, so that those come first


def loss(log_count: Tensor, label: Label) -> Tensor:
    """1 − Tanimoto, plus the Poisson deviance per molecule, plus the error in ln(uptake)."""
    target = torch.as_tensor(label.halves.mean(axis=0), device=log_count.device)
    log_ratio = log_count.logsumexp(0) - target.sum().log()
    log_a, b = log_count.log_softmax(0), target / target.sum()
    deviance = (torch.xlogy(b, b) - b * log_a).sum() + torch.expm1(log_ratio) - log_ratio
    # Rounded off below the labels' own noise.
    return tanimoto_loss(log_count, target) + deviance + 0.3 * (log_ratio**2 + 0.005**2).sqrt()


def errors(log_count: Tensor, label: Label) -> tuple[float, float]:
    """1 − noise-free Tanimoto on the probes, and the relative error in the uptake."""
    count = log_count.detach().exp().cpu().numpy()
    uptake_error = abs(count.sum() / label.halves.sum() * 2 - 1)
    return 1 - noise_free_tanimoto(count, *label.halves), float(uptake_error)


class FieldCourse:
    def __init__(
        self, folder: Path, start: Path | None = None, seed: int = 0, limit: int | None = None
    ) -> None:
        """`limit` is the most training frameworks to use."""
        self.network = starting_network(TrainableField, FieldSize(), start, seed)
        self.labels = _read(label_files(folder, "train", limit))
        self.development = _read(label_files(folder, "development"))
        self.difficulty: dict[str, float] = {}
        self._cost = np.array(
            [len(x.probes.log_ideal) + x.probes.open.size / 3 for x in self.labels]
        )

    def hidden_matrices(self) -> list[Tensor]:
        return [p for p in self.network.parameters() if p.shape == (self.network.size.width,) * 2]

    def accumulate_gradients(self, rng: np.random.Generator) -> None:
        # Most labels are nearly ideal and soon learnt: spend the time on those still wrong.
        difficulty = np.array([self.difficulty.get(x.description, HARDEST) for x in self.labels])
        chances = (difficulty + 0.002) ** 0.7 / (self._cost + 4000)
        for n in rng.choice(len(chances), LABELS_PER_STEP, p=chances / chances.sum()):
            label = self.labels[n]
            log_count = self.network(label.probes)
            loss(log_count, label).backward()
            shape, uptake = errors(log_count, label)
            self.difficulty[label.description] = float(
                np.fmin(max(shape + 0.3 * uptake, 0), HARDEST)
            )

    def check(self) -> tuple[float, str]:
        shape, uptake = np.mean([errors(self.network(x.probes), x) for x in self.development], 0)
        return float(shape + 0.3 * uptake), f"Tanimoto {1 - shape:.4f}, uptake error {uptake:.2%}"


def _read(paths: list[Path]) -> list[Label]:
    if not (
        labels := [x for path in paths for x in load_labels(path) if not is_too_deep(x.probes)]
    ):
        raise InputError(f"{paths[0].parent} holds no labels. Run `apdviz label` first.")
    return labels
