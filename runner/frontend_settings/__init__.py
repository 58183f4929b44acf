"""The settings `channels`, `schedule`, `voice` and `avatar`, which are checked without importing what serves them."""
