"""The lab's routine: set a rig up, check it, and run series of trials on it."""
