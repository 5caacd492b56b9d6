"""Times xplace beside its peers: `python -m benchmarks --help`."""
