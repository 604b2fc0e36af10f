"""Result objects computed from predictions or features, and their reports."""
