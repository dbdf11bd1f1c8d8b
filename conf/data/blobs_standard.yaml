# The same 40 datasets, standardised, so that variance gives nothing away
defaults: [blobs, _self_]
scale: standard
