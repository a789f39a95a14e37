"""Dynamixel X-series servos, over protocol 2.0. These drivers have been tested against an emulator only."""
