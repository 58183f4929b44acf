"""Server-sent events, from bytes that arrive in arbitrary pieces."""


class EventSplitter:
    """Gives the data of each event. Every protocol here repeats the event's name inside the data.

    It splits bytes rather than text: `str.splitlines` also splits at U+2028, which JSON may contain.
    """

    def __init__(self) -> None:
        self._unfinished_line: list[bytes] = []
        self._data: list[bytes] = []
        self._after_carriage_return = False

    def feed(self, chunk: bytes) -> list[bytes]:
        lines = chunk.splitlines()
        # Nearly every chunk is one whole event.
        is_one_event = len(lines) == 2 and chunk[:5] == b"data:" and chunk[-2:] == b"\n\n"
        if is_one_event and not (self._data or self._unfinished_line or self._after_carriage_return):
            return [lines[0][5:].strip()]
        if self._after_carriage_return:
            chunk = chunk.removeprefix(b"\n")
            lines = chunk.splitlines()
        self._after_carriage_return = chunk.endswith(b"\r")
        if not chunk:
            return []
        rest = None if chunk[-1] in b"\r\n" else lines.pop()
        if lines and self._unfinished_line:
            lines[0] = b"".join([*self._unfinished_line, lines[0]])
            self._unfinished_line.clear()
        if rest is not None:
            self._unfinished_line.append(rest)
        events = []
        for line in lines:
            if line.startswith(b"data:"):
                self._data.append(line[5:])
            elif not line and self._data:
                events.append(b"\n".join(self._data).strip())
                self._data.clear()
            elif line[:8] == b"\xef\xbb\xbfdata:":
                # A stream may open with a byte-order mark.
                self._data.append(line[8:])
        return events

    def end(self) -> list[bytes]:
        """A last event may lack its blank line."""
        self._after_carriage_return = False
        return self.feed(b"\n\n")
