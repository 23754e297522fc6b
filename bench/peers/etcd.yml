# A peer of the failover benchmark.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - etcd=3.4.16
