"""What tests and benchmarks share: a stand-in provider, invented data and stores."""
