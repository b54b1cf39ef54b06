"""The guests and conditions that DeepAPD-Field is trained for."""

from apdviz.errors import OutOfRangeError
from apdviz.forcefield.fugacity import saturation_pressure
from apdviz.forcefield.guests import Conditions, Guest
from apdviz.networks.probes import Probes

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


def is_too_deep(probes: Probes) -> bool:
    """Beyond any real MOF, and beyond the precision of the network's convolutions."""
    return bool(probes.log_ideal.max() > DEEPEST)
