"""Debiasing in a cross-lingual latent space, and how far it carries from one language to another."""
