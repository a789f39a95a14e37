"""Servo boards in software, behind pseudo-terminals, for running the real drivers without hardware."""
