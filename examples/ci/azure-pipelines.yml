# Not run on Azure Pipelines. Set the variable ARMTAPE_GIT_URL to armtape's source, and install
# Terraform where the agent's image has none.
pool:
  vmImage: ubuntu-latest

jobs:
  - job: build
    steps:
      - checkout: none
      - bash: cargo install --locked --git "$ARMTAPE_GIT_URL" --root built armtape
      - publish: built/bin
        artifact: armtape

  - job: shard
    dependsOn: build
    strategy:
      parallel: 3
    steps:
      - download: current
        artifact: armtape
      - bash: |
          chmod +x "$PIPELINE_WORKSPACE/armtape/armtape"
          # A shard fails only if it has no results. The verdict is merge's.
          "$PIPELINE_WORKSPACE/armtape/armtape" sweep modules/network --json \
            --shard "$SYSTEM_JOBPOSITIONINPHASE/$SYSTEM_TOTALJOBSINPHASE" > results.json || test -s results.json
      - publish: results.json
        artifact: shard-$(System.JobPositionInPhase)

  - job: merge
    dependsOn: shard
    steps:
      - download: current
      - bash: |
          chmod +x "$PIPELINE_WORKSPACE/armtape/armtape"
          status=0
          "$PIPELINE_WORKSPACE/armtape/armtape" merge "$PIPELINE_WORKSPACE"/shard-*/results.json \
            --baseline sweep-baseline.txt --junit armtape-sweep/junit.xml || status=$?
          echo "##vso[task.uploadsummary]$PWD/armtape-sweep/summary.md"
          exit "$status"
      - task: PublishTestResults@2
        condition: succeededOrFailed()
        inputs:
          testResultsFiles: armtape-sweep/junit.xml
      - publish: armtape-sweep
        condition: succeededOrFailed()
        artifact: sweep
