"""The entry points for scripts and notebooks, which the command line shares.

Every study runs through `running.run_config`: tune if asked, plan what the store lacks, execute.
"""
