"""The thesis's figures for designing a snake: its corridor, its skin, its servos and its wire."""
