"""The four answers and the release decision, for every kind of item. A kind measures, and this package decides."""
