# Python for the benchmarks, examples and tests, with its linter and type checker.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.15
  - pip
  - pip:
      - cloudevents==2.2.0
      - mypy==2.5.0
      - ruff==0.17.9
