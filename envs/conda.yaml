# For clusters that use conda: `conda env create -f envs/conda.yaml`, from a checkout.
# conda supplies Python; the packages are those that `make run` installs, at the same versions.
name: outdomain
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  - pip:
      - --constraint requirements.txt
      - --constraint slurm.txt
      - --editable ..[slurm]
