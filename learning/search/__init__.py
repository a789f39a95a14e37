"""A whole search: its settings, its loop, its log and its finalists."""
