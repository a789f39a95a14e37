"""The record of a run, in memory or in a folder."""
