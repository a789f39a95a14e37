"""The snake in one plane, on pymunk: from the side as a caterpillar, or from above among pegs and walls."""
