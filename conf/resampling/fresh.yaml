# New samples of the same population, which only a generator can give
method: fresh
n: 100
