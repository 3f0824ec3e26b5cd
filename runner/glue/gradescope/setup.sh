#!/usr/bin/env bash
# Gradescope runs this once, as root, to build the autograder's image.
# shellcheck disable=SC2154 # task.sh sets the variables.
set -euo pipefail
umask 022

source=/autograder/source
home=/opt/autograder
# shellcheck source=/dev/null
. "$source/task.sh"

apt-get update
DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends "${packages[@]}"

# Where there is no Landlock, compilers and submissions run as other users. They can pass through
# these folders, but cannot list them.
rm -rf "$home/course"
install -d -m 711 "$home" "$home/tmp" "$home/cache" "$home/cache/builds"
install -d -m 700 "$home/locks"
install -m 755 "$source/runner" "$home/runner"
if ! "$home/runner" --version; then
    echo "The runner in this zip does not start here. Choose a newer base image." >&2
    exit 1
fi

# Of the course, those users can read only the headers that its flags name.
cp -R "$source/course" "$home/course"
chmod -R go= "$home/course"
for header in "${headers[@]}"; do
    path=$home/course/$header
    chmod a+r "$path"
    while [ "$path" != "$home/course" ]; do
        path=$(dirname "$path")
        chmod a+x "$path"
    done
done

export RUNNER_CACHE=$home/cache RUNNER_LOCKS=$home/locks TMPDIR=$home/tmp
export RUNNER_SANDBOX_FALLBACK=users
cd "$home/course"
if "$needs_toolkit"; then
    # This also installs the promised Python packages, if the task takes Python. Its report covers
    # tools that the task does not need, so the trial below decides. A failed install gives no report.
    report=$("$home/runner" doctor --install) || true
    if [ -z "$report" ]; then
        echo "The autograder cannot grade \`$task\`: the error above says what could not be installed." >&2
        exit 1
    fi
    echo "$report"
fi

# This installs any library that the task needs, and shows a fault before a student meets it.
status=0
"$home/runner" check "${options[@]}" -- "$task" "$trial" || status=$?
if [ "$status" -gt 1 ] || { [ "$status" -eq 1 ] && "$trial_must_pass"; }; then
    echo "The autograder cannot grade \`$task\`: the check of $trial above says why." >&2
    exit 1
fi

# The lock on installing is open to all users, so a submission could keep a hidden case's values in it.
chmod -R go-w "$home/cache"
