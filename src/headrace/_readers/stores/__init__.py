"""One request to a store, tried once. `remote.py` repeats, checks and caches them.

fsspec holds the connections and the settings. For the web and for S3 the requests are our own,
because fsspec does not tell which version of an object its bytes came from.
"""
