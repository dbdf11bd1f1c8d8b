"""The solvers and compiled loops under the selectors."""
