# A GitHub Actions workflow that blocks a release whose model is more biased than the last. Copy it to .github/workflows.
# It needs an audit.toml in which the new model has a `baseline`, and Tertium in requirements.txt.
name: Bias gate
on: [pull_request, workflow_dispatch]

jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
          cache: pip
      - run: pip install --requirement requirements.txt
      # With the last run's output, the baseline is not scored again, and the summary says what changed.
      - uses: actions/cache@v4
        with:
          path: |
            results
            ~/.cache/huggingface
            ~/.cache/tertium
          key: tertium-${{ github.run_id }}
          restore-keys: tertium-
      - run: tertium run --require no_worse,less_biased --summary "$GITHUB_STEP_SUMMARY"
        env:
          MODEL_API_KEY: ${{ secrets.MODEL_API_KEY }}  # if a model has api_key_env = "MODEL_API_KEY"
      - run: tertium pack --to evidence.zip
        if: ${{ !cancelled() }}
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: bias-audit
          path: |
            evidence.zip
            results/report.html
            results/cards
