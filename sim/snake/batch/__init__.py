"""The batch engine: many snakes simulated at once, one in each lane of the processor's vector registers."""
