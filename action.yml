name: armtape
description: Run Terraform cases, or sweep one with every fault, against an offline Azure
inputs:
  command:
    description: test, sweep or merge
    required: true
  arguments:
    description: The cases, or for merge the shards' results, and any options. Split at spaces; * is expanded
    required: true
  shard:
    description: This job's part of a test or a sweep, such as 2/3. It then leaves the verdict to merge
    default: ""
  output:
    description: The folder for results.json, junit.xml, and a sweep's reports and cases
    default: armtape-results
runs:
  using: composite
  steps:
    - id: source
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        hash=$(find Cargo.lock Cargo.toml src templates -type f | sort | git hash-object --stdin-paths | git hash-object --stdin)
        echo "hash=$hash" >> "$GITHUB_OUTPUT"
        echo "$RUNNER_TEMP/armtape/bin" >> "$GITHUB_PATH"
    - id: cache
      uses: actions/cache@v4
      with:
        path: ${{ runner.temp }}/armtape
        key: armtape-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.hash }}
    - if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: cargo install --locked --path "$GITHUB_ACTION_PATH" --root "$RUNNER_TEMP/armtape"
    - id: run
      shell: bash
      env:
        COMMAND: ${{ inputs.command }}
        ARGUMENTS: ${{ inputs.arguments }}
        SHARD: ${{ inputs.shard }}
        OUTPUT: ${{ inputs.output }}
      run: |
        export TF_PLUGIN_CACHE_DIR="${TF_PLUGIN_CACHE_DIR:-$RUNNER_TEMP/terraform-plugins}"
        mkdir -p "$OUTPUT" "$TF_PLUGIN_CACHE_DIR"
        options=(--json --junit "$OUTPUT/junit.xml")
        if [ "$COMMAND" = test ]; then options+=(--keep "$OUTPUT"); else options+=(--output "$OUTPUT"); fi
        if [ -n "$SHARD" ]; then options+=(--shard "$SHARD"); fi
        status=0
        # shellcheck disable=SC2086 # to be split and expanded
        armtape "$COMMAND" $ARGUMENTS "${options[@]}" > "$OUTPUT/results.json" || status=$?
        if [ -n "$SHARD" ] && [ -s "$OUTPUT/results.json" ]; then exit 0; fi
        if [ -f "$OUTPUT/summary.md" ]; then cat "$OUTPUT/summary.md" >> "$GITHUB_STEP_SUMMARY"; fi
        exit "$status"
