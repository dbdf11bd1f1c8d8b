# Four new samples of each population, for experiment=advice
defaults: [fresh, _self_]
n: 4
