"""Conversion factors. Inside the package, lengths are in Å, energies in K, pressures in bar."""

KJ_MOL_PER_KELVIN = 8.314462618e-3
KELVIN_PER_KCAL_MOL = 4.184 / KJ_MOL_PER_KELVIN
KELVIN_PER_A3_PER_BAR = 1e-25 / 1.380649e-23
ANGSTROM_PER_BOHR = 0.529177210903

# One kJ/mol in each unit that an energy can be shown in.
ENERGY_UNITS = {"kJ/mol": 1.0, "kcal/mol": 1 / 4.184, "eV": 1 / 96.48533212}

CM3_STP_PER_MMOL = 22.41397  # at 273.15 K and 1 atm
MMOL_PER_CM3_PER_A3 = 1e27 / 6.02214076e23  # one molecule per Å³
