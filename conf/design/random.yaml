# Independent random points; a larger design.n keeps the earlier ones
method: random
n: 256 # the number of points
