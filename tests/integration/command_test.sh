#!/usr/bin/env bash
# usage: command_test.sh PERFSPLIT VERSION
set -euo pipefail
perfsplit=$1
cli_source=$(dirname "$0")/../../src/cli

# usage: expect STATUS PATTERN ARGUMENT...
expect() {
  local status=0 output
  output=$("$perfsplit" "${@:3}" 2>&1) || status=$?
  if [[ $status != "$1" ]] || ! grep -Eq -- "$2" <<<"$output"; then
    printf 'perfsplit %s: wanted status %s and /%s/, got status %s and:\n%s\n' "${*:3}" "$1" "$2" "$status" "$output"
    exit 1
  fi
}

expect 0 "^perfsplit $2$" --version
expect 0 'doctor' --help
expect 2 'list'
expect 2 'frobnicate' frobnicate
expect 0 '^page-faults +synthetic +yes' list
expect 0 '^PAPI_TOT_INS +preset' list 'papi-tot*'
expect 0 'formula: +page-reclaims \+ major-faults' list --long page_faults
expect 0 'raw event' list r00c0
expect 0 '"name": "vcsw"' list --json --available switch
expect 1 'did you mean page-faults' list page-fualts
expect 0 'cpu-time: [0-9.]+ [num]?s' doctor

# The man page and the completion know every option and command that --help does.
# shellcheck source=src/cli/completion.bash
source "$cli_source/completion.bash"
offers() {
  COMP_WORDS=("$perfsplit" "$@")
  COMP_CWORD=$#
  _perfsplit
  printf '%s\n' "${COMPREPLY[@]}"
}
manual=$(sed 's/\\-/-/g' "$cli_source/perfsplit.1")
for command in $("$perfsplit" --help | grep -Eo '^  [a-z]+'); do
  offered=$(offers '' && offers "$command" -)
  section=$(sed -n "/^\.SS $command\b/,/^\.S[SH]/p" <<<"$manual")
  for word in "$command" $("$perfsplit" "$command" --help | grep -Eo -- '^  (-[a-z],)?--[a-z-]+' | sed 's/.*,//'); do
    [[ $word == --help ]] || grep -q -- "$word" <<<"$section" || { echo "the man page lacks $command $word" && exit 1; }
    grep -qx -- "$word" <<<"$offered" || { echo "the completion lacks $command $word" && exit 1; }
  done
done
[[ $(offers list page-re) == page-reclaims ]] || { echo "event names are not completed" && exit 1; }
