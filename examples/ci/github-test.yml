# Checked with actionlint, and not run on GitHub. Set the repository variable ARMTAPE_REPOSITORY to
# the owner/name of armtape's source.
name: Cases
on: [pull_request]
permissions:
  contents: read

jobs:
  cases:
    runs-on: ubuntu-latest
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
          command: test
          arguments: cases
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: cases
          path: armtape-results
