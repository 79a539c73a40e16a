# shellcheck shell=bash
# Bash completion for perfsplit.

_perfsplit() {
  local word=${COMP_WORDS[COMP_CWORD]} choices=--help
  if ((COMP_CWORD == 1)); then
    choices="list doctor --help --version"
  elif [[ ${COMP_WORDS[1]} == list && $word == -* ]]; then
    choices="--available --long --json --help"
  elif [[ ${COMP_WORDS[1]} == list ]]; then
    choices=$("${COMP_WORDS[0]}" list --long -- "$word" 2>/dev/null | grep -E '^[[:alnum:]_:.-]+$')
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -F _perfsplit perfsplit
