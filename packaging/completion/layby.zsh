#compdef layby
# layby itself names the candidates. When it has none, zsh offers files.
local -a candidates
candidates=(${(f)"$(${(Q)~words[1]} --complete "${(@Q)words[2,CURRENT]}" 2>/dev/null)"})
candidates=("${(@)candidates/$'\t'/:}")
if ((${#candidates})); then
  _describe layby candidates
else
  _files
fi
