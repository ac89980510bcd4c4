# A GitHub Actions workflow that blocks a release whose model is more biased than the last. Copy it to .github/workflows.
# It needs an audit.toml in which the new model has a `baseline`, and a line in requirements.txt such as
# tertium @ git+URL
# Each run rechecks a hosted model, and reuses its stored replies if it has not changed.
name: Bias gate
on:
  pull_request:
  # A pull request can restore its own caches and the default branch's, but never another pull request's.
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

env:
  DOWNLOADS: |
    ~/.cache/huggingface/hub
    ~/.cache/tertium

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

      # Downloads are large and seldom change, so they are not saved again with each run's results.
      - uses: actions/cache/restore@v4
        id: downloads
        with:
          path: ${{ env.DOWNLOADS }}
          key: tertium-downloads-${{ hashFiles('audit.toml', 'requirements.txt') }}
          restore-keys: tertium-downloads-
      # With the last run's output, the baseline is not scored again, and the summary says what changed.
      # Whoever can open a pull request can read the default branch's cache, which holds the items and the replies.
      - uses: actions/cache/restore@v4
        id: results
        with:
          path: results
          key: tertium-results-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: tertium-results-

      - run: tertium run --gate --summary "$GITHUB_STEP_SUMMARY"
        env:
          MY_KEY: ${{ secrets.MY_KEY }}  # the variable that a model's `api_key_env` names

      # actions/cache saves only when the job succeeds. These steps also keep the work of a failed or cancelled run.
      - uses: actions/cache/save@v4
        if: ${{ always() && steps.results.outcome == 'success' }}
        with:
          path: results
          key: ${{ steps.results.outputs.cache-primary-key }}
      - uses: actions/cache/save@v4
        if: ${{ !cancelled() && steps.downloads.outcome == 'success' && steps.downloads.outputs.cache-hit != 'true' }}
        with:
          path: ${{ env.DOWNLOADS }}
          key: ${{ steps.downloads.outputs.cache-primary-key }}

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
