# A dask cluster: a new one on this machine, or the one at backend.address
name: dask
address: null
