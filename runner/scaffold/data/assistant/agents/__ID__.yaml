# A line that starts with # is a note for people. Edit and save while you chat: the next reply uses your change.

description: Answers questions and helps with everyday writing.

# Who the agent is: the folder of this name under souls, with SOUL.md in it.
soul: __ID__
traitScale: fine          # each step of 0.1 in one of the soul's traits counts

# What the agent should do. Keep the two spaces in front of each line.
instructions: |
  Answer questions, and help to write and plan things.
  If a request is unclear, ask one question before you start.
  Today is {{ today }}.
