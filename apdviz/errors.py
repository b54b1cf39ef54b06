"""Errors whose message is meant for the user, as one plain sentence or two."""


class InputError(ValueError):
    """A file or a setting that cannot be used."""


class NoPoresError(InputError):
    """The guest fits nowhere in the framework."""


class OutOfRangeError(InputError):
    """The guest or the conditions lie outside what a model was trained on."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason

    def __str__(self) -> str:
        return f"{self.reason} Use GCMC (simulate) instead."


class SeveralStructuresError(InputError):
    """A file holds several structures, and none was chosen."""

    def __init__(self, names: list[str]) -> None:
        super().__init__(names)
        self.names = names

    def __str__(self) -> str:
        return f"The file holds several structures ({', '.join(self.names)}). Choose one (--block)."
