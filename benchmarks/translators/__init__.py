"""How far a model's bias differs between independent translations of the same pairs."""
