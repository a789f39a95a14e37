"""The arm's forward dynamics, learned from tensions and marker positions."""
