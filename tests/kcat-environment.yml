# kcat, the independent producer of the system tests. It needs an older librdkafka than layby does.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - kafkacat=1.7
