# Draws docs/benchmarks.svg.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.15
  - pip
  - pip:
      - matplotlib==3.11.2
