# A Latin hypercube: one point in each of design.n slices of every range
method: lhs
n: 256 # the number of points; another number gives other points
