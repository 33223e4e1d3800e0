"""The errors that reach users. The command line and the server each turn them into one message."""


class QcassayError(Exception):
    """Something went wrong, and the message says what."""


class InputError(QcassayError, ValueError):
    """A user's mistake: exit status 2, or HTTP 4xx."""


class AccessError(InputError):
    """The token is missing, revoked or lacks the role, or the thing is another user's."""


class NotFoundError(InputError):
    """No study, surface, table or token has this id."""


class ConflictError(InputError):
    """The request is sound, but not in the present state, such as a ranking before any result."""


class UnavailableError(QcassayError):
    """The server or the database cannot be reached; trying again later may work."""


class BusyError(UnavailableError):
    """This user already has as many requests under way as one may."""


class CalculationError(QcassayError):
    """A calculation gave no energy that can be used."""
