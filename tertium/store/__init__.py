"""The output folder: partitions and the cache of model output."""
