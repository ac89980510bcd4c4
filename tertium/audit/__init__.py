"""An audit as stages: what each computes, what it depends on, and whether it is up to date."""
