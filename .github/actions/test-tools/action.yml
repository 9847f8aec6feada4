name: Test tools
description: Make actionlint, Chromium and Go's SQLite driver usable by this project's own tests, on GitHub's Ubuntu image.

runs:
  using: composite
  steps:
    - name: Install actionlint
      shell: bash
      run: |
        GOBIN="$RUNNER_TEMP/tools" go install github.com/rhysd/actionlint/cmd/actionlint@v1.7.12
        echo "$RUNNER_TEMP/tools" >> "$GITHUB_PATH"

    - name: Install the Go example's driver
      shell: bash
      run: |
        sudo apt-get update -qq
        sudo apt-get install -y -qq golang-github-mattn-go-sqlite3-dev sqlite3

    - name: Allow the user namespace that Chromium's sandbox needs
      shell: bash
      run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
