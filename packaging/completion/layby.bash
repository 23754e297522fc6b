# shellcheck shell=bash
# layby itself names the candidates. When it has none, bash offers files.
_layby() {
  local line=${COMP_LINE:0:COMP_POINT} words word
  # COMP_WORDS is also split at ':' and '=', as in host:port.
  read -ra words <<<"$line"
  [[ $line == *[[:space:]] ]] && words+=('')
  COMPREPLY=()
  while IFS=$'\t' read -r word _; do
    COMPREPLY+=("$word")
  done < <("${1/#\~\//$HOME/}" --complete "${words[@]:1}" 2>/dev/null)
}
complete -o default -F _layby layby
