"""What `undula calibrate` adds to the fits: plots, and recording on a rig."""
