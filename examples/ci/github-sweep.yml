# Checked with actionlint, and not run on GitHub. Set the repository variable ARMTAPE_REPOSITORY to
# the owner/name of armtape's source.
name: Sweep
on: [pull_request]
permissions:
  contents: read

jobs:
  shard:
    runs-on: ubuntu-latest
    strategy:
      matrix:
        shard: [1, 2, 3]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/checkout@v4
        with:
          repository: ${{ vars.ARMTAPE_REPOSITORY }}
          path: armtape-source
      - uses: hashicorp/setup-terraform@v3
        with:
          terraform_wrapper: false
      - uses: ./armtape-source
        with:
          command: sweep
          arguments: modules/network
          shard: ${{ matrix.shard }}/${{ strategy.job-total }}
      - uses: actions/upload-artifact@v4
        with:
          name: shard-${{ matrix.shard }}
          path: armtape-results/results.json

  merge:
    needs: shard
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/checkout@v4
        with:
          repository: ${{ vars.ARMTAPE_REPOSITORY }}
          path: armtape-source
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          path: shards
      - uses: ./armtape-source
        with:
          command: merge
          arguments: shards/*/results.json --baseline sweep-baseline.txt
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: sweep
          path: armtape-results
