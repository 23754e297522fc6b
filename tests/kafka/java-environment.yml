# Installed by scripts/java-path only when PATH lacks JDK 25 or Maven 3.10.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - openjdk=25
  # Only downloads Maven 3.10, which conda-forge does not have.
  - maven=3.9
