"""The public Python API: `runner.load` and `runner.Model`."""
