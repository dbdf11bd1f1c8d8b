# Four new samples of each population
defaults: [fresh, _self_]
n: 4
