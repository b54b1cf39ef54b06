"""The paper's network, its embeddings, and the symmetries of both networks."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

import apdviz
from apdviz.errors import InputError, OutOfRangeError
from apdviz.forcefield.guests import GUESTS, Conditions
from apdviz.forcefield.landscape import build_landscape
from apdviz.grid.resample import rebin
from apdviz.grid.similarity import tanimoto
from apdviz.networks.deepapd import DeepAPD, DeepAPDSize
from apdviz.networks.predict import predict_shape
from apdviz.networks.weights import save_network
from apdviz.resources import MODELS
from apdviz.training import atlas
from tests.helpers import example, predicted, simulated

BOTH = pytest.mark.parametrize("model", ["field", "deepapd"])


def map_of(framework, model):
    return apdviz.predict(framework, "CH4", 298, 65, model=model)


@pytest.mark.parametrize("name", ["Mg-MOF-74", "IJENER"])
def test_it_follows_gcmc_where_the_boltzmann_map_does_not(name):
    gcmc = simulated(name, "CH4", 65)
    ours, ideal = (
        apdviz.compare(map_of(example(name), model), gcmc).tanimoto
        for model in ("deepapd", "boltzmann")
    )
    assert ours > max(ideal, 0.85)


def test_it_gives_a_shape_and_keeps_out_of_atoms():
    result = apdviz.predict(example("SBMOF-1"), "Xe", model="deepapd")
    assert (result.method, result.uptake) == ("DeepAPD", None)
    assert result.grid.total == pytest.approx(1)
    assert not result.grid.sample(result.framework.frac).any()
    with pytest.raises(InputError, match="no uptake"):
        apdviz.isotherm(example("SBMOF-1"), model="deepapd")


@pytest.mark.parametrize("state", [{"guest": "Kr"}, {"pressure": 10}, {"tail": False}])
def test_it_refuses_all_but_its_three_states(state):
    with pytest.raises(OutOfRangeError, match="CH4 1 bar, CH4 65 bar, Xe 1 bar"):
        apdviz.predict(example("SBMOF-1"), model="deepapd", **state)


@BOTH
@pytest.mark.parametrize("mirror", [1, -1])
def test_turning_the_crystal_changes_nothing(model, mirror):
    host = example("Mg-MOF-74")
    turned = replace(host, cell=mirror * host.cell @ Rotation.random(rng=1).as_matrix())
    first, second = map_of(host, model), map_of(turned, model)
    assert tanimoto(first.grid.values, second.grid.values) > 0.99999
    assert model == "deepapd" or first.uptake == pytest.approx(second.uptake, rel=1e-4)


@BOTH
@pytest.mark.parametrize(("voxels", "least"), [((3, 12, 6), 0.99999), ((1, 5, 8), 0.998)])
def test_moving_the_crystal_moves_the_map(model, voxels, least):
    """Exactly, by whole probe steps; otherwise to within the probes' own spacing."""
    host = example("Mg-MOF-74")
    first = map_of(host, model)
    second = map_of(replace(host, frac=host.frac + np.divide(voxels, first.grid.shape)), model)
    assert tanimoto(np.roll(first.grid.values, voxels, (0, 1, 2)), second.grid.values) > least
    assert model == "deepapd" or first.uptake == pytest.approx(second.uptake, rel=0.003)


@BOTH
def test_a_supercell_repeats_the_map(model):
    host = example("Mg-MOF-74")
    first, second = map_of(host, model), map_of(host.repeated((1, 2, 1)), model)
    tiled = np.tile(first.grid.values, (1, 2, 1))
    assert tanimoto(rebin(tiled, second.grid.shape), second.grid.values) > 0.998
    assert model == "deepapd" or second.uptake == pytest.approx(2 * first.uptake, rel=0.003)


def test_embeddings_have_those_symmetries_exactly():
    host, rng = example("Mg-MOF-74"), np.random.default_rng(0)
    frac, shift, order = rng.random((20, 3)), rng.random(3), rng.permutation(len(host.frac))
    changed = replace(
        host,
        cell=host.cell @ Rotation.random(rng=2).as_matrix(),
        frac=host.frac[order] + shift,
        numbers=host.numbers[order],
    ).repeated((2, 1, 3))
    expected = apdviz.embeddings(host, frac)
    assert expected.std(axis=0).mean() > 0.1
    assert apdviz.embeddings(changed, (frac + shift) / (2, 1, 3)) == pytest.approx(
        expected, abs=2e-3
    )


def test_the_batch_size_changes_nothing():
    landscape = build_landscape(example("SBMOF-1"), Conditions(GUESTS["Xe"]))
    small, large = (predict_shape(landscape, MODELS / "deepapd.safetensors", n) for n in (7, 10**5))
    assert abs(small - large).max() < 1e-4 * large.max()


def test_any_spacing_gives_the_same_map():
    host = example("Mg-MOF-74")
    coarse, fine = (apdviz.predict(host, model="deepapd", spacing=s).grid for s in (0.2, 0.11))
    assert (fine.spacing <= 0.11).all() and (coarse.spacing > 0.15).all()
    assert tanimoto(rebin(fine.values, coarse.shape), coarse.values) > 0.99
    with pytest.raises(InputError, match="0.15 Å only"):
        apdviz.predict(host, spacing=0.2)


def test_unconstrained_weights_put_a_probe_in_every_voxel(tmp_path):
    torch.manual_seed(0)
    network, host = DeepAPD(DeepAPDSize(width=8, constrained=False)).eval(), example("SBMOF-1")
    save_network(network, path := tmp_path / "plain.safetensors", {})
    values = apdviz.predict(host, model=path, spacing=0.8).grid.values
    voxels = np.array([[0, 0, 0], [4, 2, 7]])
    with torch.no_grad():
        logs = network.predict(host, voxels / values.shape, "CH4 1 bar", np.empty((2, 0)))
    assert np.log(values[4, 2, 7] / values[0, 0, 0]) == pytest.approx(logs[1] - logs[0], abs=1e-3)


def test_the_reference_sites_belong_to_the_shipped_weights():
    host, reference = example("SBMOF-1"), atlas.reference_sites(GUESTS["Xe"])
    own = atlas.site_table(host, GUESTS["Xe"], apdviz.find_sites(predicted("SBMOF-1", "Xe")))
    stored = reference[reference.framework == "SBMOF-1"]
    assert atlas.vectors(stored)[0] == pytest.approx(atlas.vectors(own)[0], abs=0.03)
    assert "SBMOF-1" not in set(atlas.most_similar(own, reference).framework)
    best = atlas.most_similar(own.assign(framework="a copy"), reference).iloc[0]
    assert (best.framework, best.similarity) == ("SBMOF-1", pytest.approx(1, abs=1e-3))


def test_like_sites_bind_alike():
    reference = atlas.reference_sites(GUESTS["CH4"])
    pairs = [
        (own.energy.iloc[0], atlas.most_similar(own.head(1), reference, 3).energy.mean())
        for _, own in reference.groupby("framework")
    ]
    assert np.corrcoef(np.transpose(pairs))[0, 1] > 0.5


def test_a_new_site_is_placed_where_umap_put_its_like():
    reference = atlas.reference_sites(GUESTS["CH4"])
    held_out, rest = reference[::8], reference.drop(reference.index[::8])
    placed = atlas.place(held_out.drop(columns=["x", "y"]), rest)
    misses = np.hypot(placed.x - held_out.x, placed.y - held_out.y)
    assert np.median(misses) < 0.1 * np.hypot(np.ptp(reference.x), np.ptp(reference.y))


def test_each_model_is_under_five_megabytes():
    sizes = [path.stat().st_size for path in MODELS.glob("*.safetensors")]
    assert len(sizes) == 2 and max(sizes) < 5e6
