"""The one HTTP client factory, retry policy and download."""
