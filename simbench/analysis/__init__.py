"""Tidy tables from the store, and the answers that are drawn from them."""
