"""`agentrun test`: runs users' test files, from a recording or against the real model."""
