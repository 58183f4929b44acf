"""Speech to text and text to speech. Imported only for an agent with `voice`, or a command that asks for it."""
