"""Which feature selector can I trust on data like this?"""
