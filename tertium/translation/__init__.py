"""Items in other languages and other words."""
