# Nearest neighbours
_target_: sklearn.neighbors.KNeighborsClassifier
n_neighbors: 3
