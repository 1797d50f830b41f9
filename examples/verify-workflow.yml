# A GitHub Actions workflow. Copy it to .github/workflows/ and set MODEL and PADFOLD.
name: verify
on: [push, pull_request]

permissions:
  contents: read

env:
  MODEL: examples/tiny_cnn.mlir
  # Where pip finds padfold: the path of a wheel or a clone, or `git+` and a clone's address.
  PADFOLD: .

jobs:
  verify:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          lfs: true
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install "$PADFOLD"

      - name: Rewrite, and prove each rewrite
        run: padfold opt "$MODEL" --pack-matmuls=target=avx2 --verify=strict -o packed.mlir

      # This step suits the output of any tool. To accept `tested` and `unknown`, which exit
      # with 3, end the command with `|| [ $? -eq 3 ]`.
      - name: Prove the result against the original
        run: padfold check "$MODEL" packed.mlir --junit check.xml --counterexample counterexample

      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: verification
          path: |
            check.xml
            counterexample/
