"""Single-site guests and the conditions under which they adsorb."""

from dataclasses import dataclass, replace

from apdviz.errors import InputError
from apdviz.units import KELVIN_PER_A3_PER_BAR


def _require_between(what: str, value: float, low: float, high: float, unit: str) -> None:
    if not low <= value <= high:  # also catches NaN
        raise InputError(f"{what} must be between {low:g} and {high:g} {unit}, not {value:g}.")


@dataclass(frozen=True)
class Guest:
    """One Lennard-Jones site, and the critical point that sets its fugacity."""

    name: str
    epsilon: float  # K
    sigma: float  # Å
    critical_temperature: float  # K
    critical_pressure: float  # bar
    acentric_factor: float = 0.0

    def __post_init__(self) -> None:
        _require_between("The guest's epsilon", self.epsilon, 1, 1000, "K")
        _require_between("The guest's sigma", self.sigma, 2, 6, "Å")

    @classmethod
    def custom(cls, epsilon: float, sigma: float, name: str = "custom") -> "Guest":
        """A guest whose critical point follows by corresponding states.

        The two ratios are the means over CH4, Xe, Kr and Ar, which lie within 2 % of them.
        """
        checked = cls(name, float(epsilon), float(sigma), 0, 0)
        pressure = round(0.116 * epsilon / sigma**3 / KELVIN_PER_A3_PER_BAR, 4)
        return replace(
            checked, critical_temperature=round(1.266 * epsilon, 4), critical_pressure=pressure
        )


GUESTS = {
    guest.name: guest
    for guest in (
        Guest("CH4", 148.0, 3.73, 190.564, 45.992, 0.01142),
        Guest("Xe", 229.8, 3.97, 289.733, 58.42, 0.00363),
        Guest("Kr", 166.4, 3.636, 209.48, 55.25, -0.0009),
        Guest("Ar", 119.8, 3.405, 150.687, 48.63, -0.00219),
    )
}
_SPELLINGS = {name.lower(): name for name in GUESTS} | dict(
    zip(("methane", "xenon", "krypton", "argon"), GUESTS, strict=True)
)


def as_guest(guest: Guest | str) -> Guest:
    if isinstance(guest, Guest):
        return guest
    if (name := _SPELLINGS.get(guest.strip().lower().replace("₄", "4"))) is None:
        raise InputError(
            f"Unknown guest {guest!r}. Choose {', '.join(GUESTS)}, "
            "or give a custom guest's epsilon and sigma."
        )
    return GUESTS[name]


@dataclass(frozen=True)
class Conditions:
    guest: Guest
    temperature: float = 298.0  # K
    pressure: float = 1.0  # bar
    tail: bool = True  # add the analytic term for pairs beyond the cutoff
    block_pockets: bool = False  # keep the guest out of pores that it cannot reach

    def __post_init__(self) -> None:
        # So that 298 and 298.0 describe themselves alike, in the keys of stored results.
        for name in ("temperature", "pressure"):
            object.__setattr__(self, name, float(getattr(self, name)))
        _require_between("The temperature", self.temperature, 20, 1500, "K")
        if not 1e-30 <= self.pressure <= 10_000:
            raise InputError(
                f"The pressure must be positive, from 1e-30 to 10,000 bar, not {self.pressure:g}."
            )

    def __str__(self) -> str:
        return f"{self.guest.name}, {self.temperature:g} K, {self.pressure:g} bar"
