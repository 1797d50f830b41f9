# A GitHub Actions workflow. Copy it to .github/workflows/ and set MODEL.
name: verify
on: [push, pull_request]

permissions:
  contents: read

env:
  MODEL: examples/tiny_cnn.mlir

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
      # Or the path of a wheel, or `git+` and the address of a checkout.
      - run: pip install padfold

      - name: Rewrite, and prove each rewrite
        run: padfold opt "$MODEL" --pad-to-multiple=32 --verify=strict -o padded.mlir

      # This step suits the output of any tool. To accept `tested` and `unknown`, which exit
      # with 3, end the command with `|| [ $? -eq 3 ]`.
      - name: Prove the result against the original
        run: padfold check "$MODEL" padded.mlir --junit check.xml --counterexample counterexample

      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: verification
          path: |
            check.xml
            counterexample/
