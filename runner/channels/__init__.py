"""Chat platforms and webhooks under `agentrun serve`. frontend_settings/channel_kinds.py lists them."""
