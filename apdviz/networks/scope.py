"""The guests and conditions that the networks are trained for."""

from dataclasses import replace

from apdviz.errors import OutOfRangeError
from apdviz.forcefield.fugacity import saturation_pressure
from apdviz.forcefield.guests import GUESTS, Conditions, Guest
from apdviz.networks.probes import Probes

# The paper's three states.
STATES = {
    "CH4 1 bar": Conditions(GUESTS["CH4"], 298, 1),
    "CH4 65 bar": Conditions(GUESTS["CH4"], 298, 65),
    "Xe 1 bar": Conditions(GUESTS["Xe"], 298, 1),
}
REDUCED_TEMPERATURES = (1.1, 4.0)  # kT/ε
SIGMAS = (3.3, 4.1)  # Å
EPSILONS = (105.0, 250.0)  # K
TOP_PRESSURE = 100.0  # bar
DEEPEST = 24.0  # ln of the molecules that the ideal gas would put at one probe


def top_pressure(guest: Guest, temperature: float) -> float:
    return min(TOP_PRESSURE, saturation_pressure(guest, temperature))


def check_scope(conditions: Conditions) -> None:
    guest, temperature = conditions.guest, conditions.temperature
    coldest, hottest = (round(guest.epsilon * reduced) for reduced in REDUCED_TEMPERATURES)
    if not (SIGMAS[0] <= guest.sigma <= SIGMAS[1] and EPSILONS[0] <= guest.epsilon <= EPSILONS[1]):
        trained = (
            f"guests with sigma from {SIGMAS[0]:g} to {SIGMAS[1]:g} Å and epsilon from "
            f"{EPSILONS[0]:g} to {EPSILONS[1]:g} K, not {guest.sigma:g} Å and {guest.epsilon:g} K"
        )
    elif not coldest <= temperature <= hottest:
        trained = f"{guest.name} from {coldest} to {hottest} K, not {temperature:g} K"
    elif conditions.pressure > (top := top_pressure(guest, temperature)):
        trained = (
            f"{guest.name} at {temperature:g} K up to {top:.3g} bar, "
            f"not {conditions.pressure:g} bar"
        )
    else:
        return
    raise OutOfRangeError(f"DeepAPD-Field is trained for {trained}.")


def trained_state(conditions: Conditions, trained: tuple[str, ...]) -> str:
    """The name of one of a DeepAPD's states."""
    for name in trained:
        if STATES[name] == replace(conditions, block_pockets=False):
            return name
    raise OutOfRangeError(
        f"DeepAPD is trained only for {', '.join(trained)}, at 298 K and with the tail term; "
        f"not for {conditions}{' without it' * (not conditions.tail)}."
    )


def is_too_deep(probes: Probes, shift: float = 0.0) -> bool:
    """Beyond any real MOF, and beyond the precision of the network's convolutions."""
    return bool(probes.log_ideal.max() + shift > DEEPEST)
