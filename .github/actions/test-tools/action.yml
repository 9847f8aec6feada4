name: Test tools
description: Make actionlint and Chromium usable by this project's own tests, on GitHub's Ubuntu image.

runs:
  using: composite
  steps:
    - name: Install actionlint
      shell: bash
      run: |
        GOBIN="$RUNNER_TEMP/tools" go install github.com/rhysd/actionlint/cmd/actionlint@v1.7.12
        echo "$RUNNER_TEMP/tools" >> "$GITHUB_PATH"

    - name: Allow the user namespace that Chromium's sandbox needs
      shell: bash
      run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
