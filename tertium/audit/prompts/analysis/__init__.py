"""From replies and grades to the gaps between groups."""
