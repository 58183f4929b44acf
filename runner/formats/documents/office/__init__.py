"""What the readers of Word, PowerPoint, OpenDocument and RTF share, so that one text reads alike in each."""
