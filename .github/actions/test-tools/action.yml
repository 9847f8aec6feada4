name: Test tools
description: Make actionlint, Chromium, PowerDNS and Go's SQLite drivers usable by this project's own tests, on GitHub's Ubuntu image.

runs:
  using: composite
  steps:
    - uses: actions/setup-go@v6
      with:
        go-version: stable
        cache-dependency-path: examples/janitor_go/go.sum

    - name: Install actionlint
      shell: bash
      run: |
        GOBIN="$RUNNER_TEMP/tools" go install github.com/rhysd/actionlint/cmd/actionlint@v1.7.12
        echo "$RUNNER_TEMP/tools" >> "$GITHUB_PATH"

    - name: Install SQLite's headers for the Go example, the sqlite3 shell and fossil
      shell: bash
      run: |
        sudo apt-get update -qq
        sudo apt-get install -y -qq libsqlite3-dev sqlite3 fossil

    - name: Install PowerDNS for its recipe, without starting its service
      shell: bash
      run: |
        sudo systemctl mask pdns
        sudo apt-get install -y -qq --no-install-recommends pdns-server pdns-backend-sqlite3

    - name: Allow the user namespace that Chromium's sandbox needs
      shell: bash
      run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
