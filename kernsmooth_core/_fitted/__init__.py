"""What the fitted objects share: their groups, their window and their tables."""
