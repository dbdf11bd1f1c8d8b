# One fit per dataset for simulated data, the bootstrap for real data
method: auto
n: 100
stratified: true
