"""Tracking printed ArUco markers with one camera. It has been tested on rendered pictures only."""
