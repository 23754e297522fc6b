# layby itself names the candidates. When it has none, fish offers files.
function __layby_candidates
    set --local words (commandline --current-process --tokenize --cut-at-cursor)
    set --local typed (commandline --current-token --cut-at-cursor)
    $words[1] --complete $words[2..] "$typed" 2>/dev/null | string match --entire \t
end
complete --command layby --condition '__layby_candidates >/dev/null' --no-files --arguments '(__layby_candidates)'
