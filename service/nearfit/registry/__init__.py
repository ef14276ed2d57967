"""The datasets and models: served from memory, and made durable by the store."""
