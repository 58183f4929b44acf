"""The base of every error that is written for a person, and the exit codes."""

EXIT_CODES = {
    "completed": 0,
    "failed": 1,
    "invalid": 2,
    "stopped": 3,
    "refused": 3,
    "blocked": 3,
    "waiting": 4,
    "toolCalls": 5,
    "aborted": 130,
}


class AgentrunError(Exception):
    """An error whose text is shown as it is. Any other exception is reported as a fault in agentrun."""

    exit_code = EXIT_CODES["failed"]
    # `error.kind` in --json.
    kind = "system"

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(f"{message} {hint}" if hint else message)
        self.message, self.hint = message, hint


class InputError(AgentrunError, ValueError):
    """What was asked for cannot be done, and nothing ran. The Python API documents it as ValueError."""

    exit_code = EXIT_CODES["invalid"]


class VoiceError(AgentrunError):
    """Speech recognition or synthesis failed."""

    kind = "voice"


class SpendRefused(AgentrunError):
    """A cap on spend does not allow a paid call."""

    exit_code = EXIT_CODES["stopped"]
    kind = "spendLimit"


def user_message(error: BaseException) -> str:
    """What to show for any exception. The text of an unforeseen one is left out, as it could hold a secret."""
    return str(error) if isinstance(error, AgentrunError) else f"agentrun itself has a fault ({type(error).__name__})."
