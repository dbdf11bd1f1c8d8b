# Every combination of the lists
method: grid
