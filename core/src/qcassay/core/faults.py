"""Gathering a user's mistakes, so that one check reports them all."""

from collections.abc import Iterator
from contextlib import contextmanager

from qcassay.core.errors import InputError

MOST_LISTED = 50


class FaultsError(InputError):
    """One or more faults. A lone one is its own message, and several are a numbered list."""

    def __init__(self, faults: list[str], unlisted: int = 0) -> None:
        super().__init__(faults, unlisted)
        self.faults, self.unlisted = faults, unlisted

    def __str__(self) -> str:
        if len(self.faults) == 1:
            return self.faults[0]
        listed = (f"{number}. {fault}" for number, fault in enumerate(self.faults, 1))
        more = [f"… and {self.unlisted:,} more"] if self.unlisted else []
        return "\n".join([f"{len(self.faults) + self.unlisted:,} faults:", *listed, *more])


class Faults:
    def __init__(self) -> None:
        self._listed: list[str] = []
        self._unlisted = 0

    def __bool__(self) -> bool:
        return bool(self._listed)

    def add(self, fault: str) -> None:
        if len(self._listed) == MOST_LISTED:
            self._unlisted += 1
        elif fault not in self._listed:
            self._listed.append(fault)

    @contextmanager
    def gathering(self, place: str = "") -> Iterator[None]:
        """An `InputError` ends the block and is kept, with `place` before its message."""
        try:
            yield
        except FaultsError as error:
            for fault in error.faults:
                self.add(place + fault)
            self._unlisted += error.unlisted
        except InputError as error:
            self.add(f"{place}{error}")

    def error(self) -> FaultsError:
        return FaultsError(self._listed, self._unlisted)

    def raise_any(self) -> None:
        if self:
            raise self.error()
