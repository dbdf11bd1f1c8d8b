# The outcome's usual model for real data, none for simulated data
auto: true
