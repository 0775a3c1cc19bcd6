"""The one failure that users see."""


class OrielError(Exception):
    """A failure that the caller can mend. The message gives the value, the limit and the next step."""


class NotFound(OrielError):
    """What was asked for by its id is not in the store."""


class SetupError(OrielError):
    """Its next step is one that only the user can take, so a model is told to pass it on."""
