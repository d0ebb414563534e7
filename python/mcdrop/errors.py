"""The package's exceptions."""


class Error(Exception):
    """The base of them all."""


class LoadError(Error):
    """The program refused the model or a setting. The message is the program's."""


class UnreachableError(Error, ConnectionError):
    """The server can't be reached, or has stopped."""


class RequestError(Error):
    """The server refused a request. The message is the server's, and `status` the HTTP status."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class SaveError(Error):
    """The model or its preprocessing can't be translated, or mcdrop's answers differ from Python's."""
