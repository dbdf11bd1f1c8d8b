# Points that fill the ranges evenly; a larger design.n keeps the earlier ones
method: sobol
n: 256 # the number of points; a power of two is the most even
