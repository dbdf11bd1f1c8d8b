# Sobol points if a setting has a range, and else the grid
method: auto
n: 256
