"""Ask/tell optimisers. Each minimises a cost over the unit cube (thesis 5.1)."""
