"""Commands for the lab's equipment."""
