# Axon's database in the ledger benchmark.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - postgresql=18
