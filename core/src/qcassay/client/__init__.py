"""The Python client of the REST API."""

import os
from typing import Self

from qcassay.client.campaigns import Loops, Plans, Quotes
from qcassay.client.connection import Connection
from qcassay.client.jobs import Jobs
from qcassay.client.methods import Methods
from qcassay.client.pes import Pes
from qcassay.client.queue import HttpQueue
from qcassay.client.races import Races, Relaxations
from qcassay.client.selection import PairPotentials, Rankings, Tables
from qcassay.client.studies import Studies
from qcassay.client.surfaces import Surfaces
from qcassay.client.tokens import Tokens


class Client:
    """With no `token`, that of QCASSAY_TOKEN. A refusal raises `InputError`, and an outage `UnavailableError`.

    With `private`, or QCASSAY_PRIVATE=1, all that it makes is hidden from other users.
    """

    def __init__(self, url: str, token: str | None = None, private: bool = False) -> None:
        private |= os.environ.get("QCASSAY_PRIVATE", "0") not in ("", "0")
        self.connection = connection = Connection(url, token or os.environ.get("QCASSAY_TOKEN", ""), private)
        self.studies = Studies(connection)
        self.methods = Methods(connection)
        self.surfaces = Surfaces(connection)
        self.pes = Pes(connection)
        self.loops = Loops(connection, "loops")
        self.rankings = Rankings(connection)
        self.tables = Tables(connection, "tables")
        self.pair_potentials = PairPotentials(connection, "pair-potentials")
        self.plans = Plans(connection, "plans")
        self.quotes = Quotes(connection, "quotes")
        self.jobs = Jobs(connection)
        self.races = Races(connection, "races")
        self.relaxations = Relaxations(connection, "relaxations")
        self.queue = HttpQueue(connection)
        self.tokens = Tokens(connection)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.connection.close()
