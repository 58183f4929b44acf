"""The one HTTP client factory, retry loop, size-capped download and background event loop."""
