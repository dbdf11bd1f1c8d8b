"""Datasets: generators, perturbations, file readers and public data."""
