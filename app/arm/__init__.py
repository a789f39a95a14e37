"""The soft arm put to work: its rigs, jobs and pictures."""
