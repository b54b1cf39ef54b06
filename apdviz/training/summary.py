"""Evaluation results as tables: one row per case, one per matched site, and their summary."""

from pathlib import Path
from typing import Any

import pandas as pd

from apdviz.storage import atomic_write

KEYS = ["framework", "state", "model"]
PAIR_COLUMNS = ["distance_A", "occupancy", "reference_occupancy", "energy", "reference_energy"]
CASES, SITES = "cases.csv", "sites.csv"


def to_tables(rows: list[dict[str, Any]]) -> tuple[pd.DataFrame, pd.DataFrame]:
    pairs = [[*(row[key] for key in KEYS), *pair] for row in rows for pair in row.get("pairs", ())]
    cases = pd.DataFrame(rows).drop(columns="pairs", errors="ignore")
    sites = pd.DataFrame(pairs, columns=KEYS + PAIR_COLUMNS)
    return cases.sort_values(KEYS), sites.sort_values(KEYS, kind="stable")


def save_tables(cases: pd.DataFrame, sites: pd.DataFrame, folder: Path) -> None:
    for name, table, digits in ((CASES, cases, "%.5g"), (SITES, sites, "%.4g")):
        with atomic_write(folder / name) as stream:
            table.to_csv(stream, index=False, float_format=digits)


def load_tables(folder: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    return pd.read_csv(folder / CASES), pd.read_csv(folder / SITES)


def summarise(cases: pd.DataFrame, sites: pd.DataFrame) -> pd.DataFrame:
    """One row per model and state that it covers."""
    rows = []
    for (model, state), group in cases.groupby(["model", "state"]):
        if (scored := group[~group.refused]).empty:
            continue
        pairs = sites[(sites.model == model) & (sites.state == state)]
        worst = scored.nsmallest(3, "tanimoto")
        rows.append(
            {
                "model": model,
                "state": state,
                "cases": len(scored),
                "refused": int(group.refused.sum()),
                "Tanimoto": scored.tanimoto.mean(),
                "spread": scored.tanimoto.std(),
                "5th percentile": scored.tanimoto.quantile(0.05),
                "uptake error %": 100 * (scored.uptake / scored.reference_uptake - 1).abs().mean(),
                "sites matched %": _percent(scored.matched, scored.only_reference),
                "sites spurious %": 100 - _percent(scored.matched, scored.only_model),
                "top site found %": 100 * scored.top_site_found.astype(float).mean(),
                "position error Å": pairs.distance_A.mean(),
                "occupancy error": (pairs.occupancy - pairs.reference_occupancy).abs().mean(),
                "energy error kJ/mol": (pairs.energy - pairs.reference_energy).abs().mean(),
                "entropy error": (scored.entropy - scored.reference_entropy).abs().mean(),
                "worst": ", ".join(f"{x.framework} {x.tanimoto:.2f}" for x in worst.itertuples()),
            }
        )
    return pd.DataFrame(rows)


def _percent(part: pd.Series, rest: pd.Series) -> float:
    return float(100 * part.sum() / max(part.sum() + rest.sum(), 1))


def working_capacities(cases: pd.DataFrame, model: str) -> pd.DataFrame:
    """Methane from 65 to 5.8 bar in cm³(STP)/cm³, by the model and by GCMC, per framework."""
    own = cases[cases.model == model].set_index("framework")
    amounts = own[["uptake", "reference_uptake"]].mul(own.cm3_cm3_per_molecule, axis=0)
    return (amounts[own.state == "CH4 65 bar"] - amounts[own.state == "CH4 5.8 bar"]).dropna()
