"""Which option a reply chooses, for every use that asks a chat model to choose."""
