"""The loop that runs an agent, and the Run through which its steps are journalled and logged."""
