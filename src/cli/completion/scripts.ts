// The scripts know nothing of the commands: each asks `drover complete`, so none goes stale in an upgrade.
import { print } from "../terminal.ts";

/** The one answer that tells a script to complete file names by itself. */
export const FILES = ":files";

const SCRIPTS = {
  // Bash also breaks words at = and :, so the line is read afresh, and what it takes for an earlier word is cut off.
  bash: `_drover() {
  local line=\${COMP_LINE:0:COMP_POINT} words answer
  read -ra words <<<"$line"
  [[ $line == *[[:space:]] ]] && words+=("")
  local typed=\${words[\${#words[@]}-1]}
  COMPREPLY=()
  while IFS=$'\\t' read -r answer _; do
    if [[ $answer == ${FILES} ]]; then
      compopt -o default 2>/dev/null
    else
      COMPREPLY+=("\${answer#"\${typed%"$2"}"}")
    fi
  done < <("\${1/#\\~/$HOME}" complete -- "\${words[@]:1}" 2>/dev/null)
}
complete -F _drover drover`,
  zsh: `#compdef drover
_drover() {
  local -a answers
  answers=(\${(f)"$(\${~words[1]} complete -- "\${(@)words[2,CURRENT]}" 2>/dev/null)"})
  if [[ $answers[1] == ${FILES} ]]; then
    compset -P '--*='
    _files
  else
    answers=("\${(@)\${(@)answers//:/\\\\:}/$'\\t'/:}")
    _describe drover answers
  fi
}
if [[ $funcstack[1] == _drover ]]; then _drover "$@"; else compdef _drover drover; fi`,
  fish: `function __drover_complete
    set -l words (commandline -opc)
    set -l typed (commandline -ct)
    set -e words[1]
    set -l answers (drover complete -- $words "$typed" 2>/dev/null)
    if test "$answers[1]" = ${FILES}
        __fish_complete_path "$typed"
    else
        string join \\n -- $answers
    end
end
complete -c drover -f -a '(__drover_complete)'`,
};

export function printScript(shell: keyof typeof SCRIPTS): void {
  print(SCRIPTS[shell]);
}
