"""One module or package for each command, which names it `command`."""
