"""A model as a judge, and the sheets on which people check it."""
