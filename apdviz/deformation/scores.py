"""A force field's errors against DFT, from the benchmark's rows."""

from functools import cache
from typing import Any

import pandas as pd

from apdviz.deformation.protocol import CHEMISORBED, SIGNIFICANT
from apdviz.resources import MODELS

STORED = MODELS / "deformation"
TERMS = {"adsorption": "E_ads", "interaction": "E_int", "framework_deformation": "E_MOF,deform"}


@cache
def stored_results() -> pd.DataFrame:
    return pd.concat(map(pd.read_csv, sorted(STORED.glob("*-*.csv"))), ignore_index=True)


@cache
def published() -> pd.DataFrame:
    """The paper's Tables 2, S2 and S4, on all 59 systems."""
    return pd.read_csv(STORED / "published.csv")


def scored(rows: pd.DataFrame) -> pd.DataFrame:
    """The systems that ran, with a signed `error_` column for each energy."""
    rows = rows.reindex(columns=rows.columns.union(list(TERMS))).dropna(subset="adsorption")
    return rows.assign(**{f"error_{x}": rows[x].astype(float) - rows[f"dft_{x}"] for x in TERMS})


def error_table(rows: pd.DataFrame) -> pd.DataFrame:
    """Mean absolute errors in eV. The subsets go by DFT."""
    rows = scored(rows)
    bound, bent = rows.dft_interaction < CHEMISORBED, rows.dft_framework_deformation > SIGNIFICANT
    subsets = {
        "all": rows,
        "physisorption": rows[~bound],
        "chemisorption": rows[bound],
        "negligible deformation": rows[~bent],
        "significant deformation": rows[bent],
    }
    return pd.DataFrame(
        {"subset": name, "systems": len(part)}
        | {label: part[f"error_{term}"].abs().mean() for term, label in TERMS.items()}
        for name, part in subsets.items()
    )


def confusion(rows: pd.DataFrame) -> pd.DataFrame:
    """Systems by deformation class: DFT's down, the force field's across."""
    rows = scored(rows).dropna(subset="framework_deformation")
    true, found = (rows[f"{x}framework_deformation"] > SIGNIFICANT for x in ("dft_", ""))
    classes = {"significant": True, "negligible": False}
    counts = [
        [((true == a) & (found == b)).sum() for b in classes.values()] for a in classes.values()
    ]
    return pd.DataFrame(counts, [f"DFT {name}" for name in classes], list(classes))


def statistics(rows: pd.DataFrame) -> dict[str, Any]:
    """Of the adsorption energy, before and after the gas energies are regressed (Eq. 9)."""
    rows = scored(rows)
    error, truth = rows.error_adsorption, rows.dft_adsorption
    # Each system has one guest, so least squares shifts each gas by its mean error.
    shifts = -error.groupby(rows.guest).mean()
    corrected = error + rows.guest.map(shifts)
    spread = ((truth - truth.mean()) ** 2).sum() or float("nan")
    return {
        "R2": 1 - (error**2).sum() / spread,
        "r": truth.corr(rows.adsorption) if len(rows) > 1 else float("nan"),
        "errors cancel": int((rows.error_interaction * rows.error_framework_deformation < 0).sum()),
        **{f"{guest} correction": shift for guest, shift in shifts.items()},
        "corrected E_ads": corrected.abs().mean(),
        "corrected R2": 1 - (corrected**2).sum() / spread,
    }


@cache
def overview() -> pd.DataFrame:
    """One row for each stored run, and one for each of the paper's."""
    ours = [
        {"force field": name, "source": f"here, {preset} preset"}
        | error_table(rows).iloc[0].drop("subset").to_dict()
        | statistics(rows)
        for (name, preset), rows in stored_results().groupby(["force_field", "preset"])
    ]
    theirs = published().query("subset == 'all'").drop(columns=["subset", "E_static"])
    table = pd.concat([pd.DataFrame(ours), theirs.assign(source="the paper")], ignore_index=True)
    return table.sort_values("force field", kind="stable")


def measured_error(force_field: str, preset: str) -> str:
    """One sentence on how far a force field can be trusted."""
    table = overview()
    table = table[table["force field"] == force_field]
    if table.empty:
        return f"The error of {force_field} against DFT has not been measured."
    row = table.loc[table.source.str.contains(f"{preset} preset").idxmax()]
    errors = ", ".join(f"{label} {row[label]:.2f}" for label in TERMS.values())
    text = f"{force_field}'s mean error against DFT on {row.systems} systems ({row.source})"
    stored = stored_results()
    rows = stored[(stored.force_field == force_field) & (stored.preset == preset)]
    found, missed = confusion(rows).iloc[0]
    caught = f" It found {found} of {found + missed} significant deformations." * (not rows.empty)
    return f"{text}: {errors} eV.{caught}"
