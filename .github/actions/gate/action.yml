name: Storage invariants
description: >-
  Gate on invariants.yaml, write the job summary, annotate each lost cell, compare the cells with the base
  branch, and upload the run report. Install pytest-storage-invariants in an earlier step.

inputs:
  pytest-args:
    description: More arguments for pytest, quoted as in a shell. No shell expands them.
    default: ""
  junit:
    description: Gate from these JUnit files instead of running pytest. One [LEVEL=]FILE or glob on each line.
    default: ""
  levels:
    description: The levels to judge, separated by spaces. All, if empty.
    default: ""
  file:
    description: The registry, if it is not the invariants.yaml that is found by default.
    default: ""
  base:
    description: >-
      The branch of origin, or the full hash of a commit, to compare the cells with. If empty, they are not
      compared.
    # In a merge queue, the parent of the group's commit has the pull requests that are ahead of this one.
    default: ${{ github.base_ref || github.event.merge_group.base_sha }}
  accept:
    description: true to accept cells that are lost or weakened since the base. It does not affect the gate.
    default: "false"
  python:
    description: The interpreter that has pytest-storage-invariants installed.
    default: python
  working-directory:
    description: Where to run. Paths in the other inputs are relative to it.
    default: .
  upload:
    description: false to skip uploading the report.
    default: "true"
  cache:
    description: false to try every site afresh, and not keep results between runs.
    default: "true"
  sarif:
    description: >-
      true to send the findings to code scanning, which shows them on the pull request's lines. The job then
      needs the permission `security-events: write`.
    default: "false"
  artifact-name:
    description: The name of the uploaded report, which must be unique in a workflow run.
    default: storage-invariants-${{ github.job }}-${{ strategy.job-index }}

outputs:
  reports:
    description: The folder with report.html, report.json and report.md. Empty if the gate left no report.
    value: ${{ steps.gate.outputs.reports }}

runs:
  using: composite
  steps:
    - name: Restore the results of earlier runs
      if: ${{ inputs.cache == 'true' && inputs.junit == '' }}
      uses: actions/cache/restore@v5
      with:
        path: ${{ inputs.working-directory }}/.pytest_cache/d/storage-invariants
        key: ${{ inputs.artifact-name }}-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: ${{ inputs.artifact-name }}-

    - name: Gate
      id: gate
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_PYTHON: ${{ inputs.python }}
        INPUT_PYTEST_ARGS: ${{ inputs.pytest-args }}
        INPUT_JUNIT: ${{ inputs.junit }}
        INPUT_LEVELS: ${{ inputs.levels }}
        INPUT_FILE: ${{ inputs.file }}
        INPUT_UPLOAD: ${{ inputs.upload }}
        INPUT_SARIF: ${{ inputs.sarif }}
      run: '"$INPUT_PYTHON" -B "$GITHUB_ACTION_PATH/gate.py"'

    - name: Keep the results for later runs
      if: ${{ always() && inputs.cache == 'true' && inputs.junit == '' }}
      uses: actions/cache/save@v5
      with:
        path: ${{ inputs.working-directory }}/.pytest_cache/d/storage-invariants
        key: ${{ inputs.artifact-name }}-${{ github.run_id }}-${{ github.run_attempt }}

    - name: Compare the cells with the base branch
      if: ${{ !cancelled() && inputs.base != '' }}
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_PYTHON: ${{ inputs.python }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_ACCEPT: ${{ inputs.accept }}
        INPUT_REPORTS: ${{ steps.gate.outputs.reports }}
        # pytest's configuration may name a registry that the command line would not find.
        INPUT_FILE: ${{ steps.gate.outputs.registry || inputs.file }}
      run: '"$INPUT_PYTHON" -B "$GITHUB_ACTION_PATH/compare.py"'

    - name: Upload the report
      if: ${{ !cancelled() && steps.gate.outputs.upload != '' }}
      uses: actions/upload-artifact@v7
      with:
        name: ${{ inputs.artifact-name }}
        path: ${{ steps.gate.outputs.reports }}
        if-no-files-found: error

    - name: Send the findings to code scanning
      if: ${{ !cancelled() && steps.gate.outputs.sarif != '' }}
      uses: github/codeql-action/upload-sarif@v4
      with:
        sarif_file: ${{ steps.gate.outputs.sarif }}
        category: ${{ inputs.artifact-name }}
