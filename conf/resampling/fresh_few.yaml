# Ten new samples of the same population: enough where there are replicates too
defaults: [fresh, _self_]
n: 10
