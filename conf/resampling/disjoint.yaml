# Pairs of halves that share no row; stability is measured within each pair
method: disjoint
n: 100 # halves, so 50 pairs
stratified: true
