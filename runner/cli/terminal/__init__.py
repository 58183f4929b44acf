"""The chat, and everything else that is drawn on a terminal."""
