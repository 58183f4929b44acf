"""The Conversations screen's routes, and correcting an answer."""
