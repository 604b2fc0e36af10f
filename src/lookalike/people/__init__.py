"""Author deduplication and nearest-neighbor search by writing style."""
