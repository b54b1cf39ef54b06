from functools import cache

import numpy as np
import pytest

import apdviz
from apdviz.adsorption.amounts import unit_factors
from apdviz.adsorption.export import isotherm_file
from apdviz.adsorption.measured import read_measured
from apdviz.errors import InputError
from apdviz.formats.source import Source
from tests.helpers import example

CLEAN = "pressure (bar),uptake (mmol/g)\n0.5,0.61\n5.8,4.9\n65,11.25\n"
SEMICOLONS = CLEAN.replace(",", ";")


def read(text, name="a.csv", encoding="utf-8"):
    return read_measured(Source.from_bytes(name, text.encode(encoding)))


@pytest.mark.parametrize(
    "text",
    [
        SEMICOLONS,
        SEMICOLONS.replace(".", ","),
        CLEAN.replace(",", "\t").replace(".", ","),
        "Methane in sample 3, activated at 120 °C\n\n" + CLEAN,
        "sep=;\nRun 7;\n;\n" + SEMICOLONS.replace("\n", "\n;\n") + "end of run;\n",
        "\ufeff" + CLEAN.replace("\n", ",\r\n\r\n"),
        '"pressure (bar)","uptake (mmol/g)"\n"0,5","0,61"\n"5,8","4,9"\n"65","11,25"\n',
        "no,n / mmol g-1,error (mmol/g),P [kPa]\n1,0.61,0,50\n2,4.9,0,580\n3,11.25,0,6500\n",
        'P (Pa),N (mol/kg)\n"50,000",0.61\n5.8e5,4.9\n"6,500,000",11.25\n',
        "pressure,uptake\nbar,mmol/g\n0.5,0.61\n5.8,4.9\n65,11.25",
    ],
)
def test_ways_of_saving_read_the_same(text):
    measured = read(text)
    assert measured.unit == "mmol/g"
    assert measured.pressures == pytest.approx([0.5, 5.8, 65])
    assert measured.amounts == pytest.approx([0.61, 4.9, 11.25])


@pytest.mark.parametrize(
    ("heading", "unit"),
    [
        ("cm³(STP)/g", "cm³(STP)/g"),
        ("Quantity Adsorbed (cm3/g STP)", "cm³(STP)/g"),
        ("cm³/cm³", "cm³(STP)/cm³"),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_units(heading, unit, encoding):
    assert read(CLEAN.replace("uptake (mmol/g)", heading), encoding=encoding).unit == unit


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("p,n\n1,2\n", "units"),
        (CLEAN.replace(".", ","), "decimal"),
        (CLEAN.replace("4.9", "4.9x"), "Line 3"),
        ("p (bar);n (mmol/g)\n1,000;2,500\n", "Cannot tell"),
        (CLEAN.replace("0.5", "-0.5"), "negative"),
    ],
)
def test_what_is_ambiguous_names_its_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


@cache
def isotherm():
    return apdviz.isotherm(example("Mg-MOF-74"), pressures=[1, 5.8, 65])


@pytest.mark.parametrize("name", ["a.csv", "a.aif"])
def test_exports_read_back(name):
    back = read_measured(Source(name, isotherm_file(isotherm(), name)))
    assert back.pressures == pytest.approx([1, 5.8, 65])
    per_cell = back.in_unit("molecules/cell", isotherm().framework)
    assert per_cell == pytest.approx([point.absolute for point in isotherm().predicted], rel=1e-5)


def test_unit_factors_by_hand():
    # Mg6 C24 H6 O18: 728.1 g/mol in 1321.6 Å³.
    factors = list(unit_factors(example("Mg-MOF-74")).values())
    assert factors == pytest.approx(
        np.array([1000 / 728.1, 37219 / 1321.6, 22414 / 728.1, 1]), rel=1e-3
    )
