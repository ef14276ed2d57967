"""What makes the registry durable: a catalogue in SQL, and immutable files."""
