"""The snake's commands."""
