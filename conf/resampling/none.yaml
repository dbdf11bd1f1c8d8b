# One fit on the whole dataset
method: none
