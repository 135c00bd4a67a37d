#compdef memorybot
# Tab completion of memorybot in zsh.
_memorybot_completion() {
    local -a response described names
    local kind value help before=$compstate[nmatches]
    response=("${(@f)$(env _MEMORYBOT_COMPLETE=zsh_complete COMP_WORDS="${words[1,CURRENT-1]} $QIPREFIX$PREFIX" \
        COMP_CWORD=$((CURRENT - 1)) memorybot)}")
    compset -P 1 '--[^=]##='
    for kind value help in "${response[@]}"; do
        case $kind in
            dir) _files -/ ;;
            file) _files ;;
            plain) [[ $help == _ ]] && names+=("$value") || described+=("$value:$help") ;;
        esac
    done
    (( $#described )) && _describe memorybot described
    (( $#names )) && compadd -M 'm:{[:lower:][:upper:]}={[:upper:][:lower:]}' -a names
    (( compstate[nmatches] > before ))
}

if [[ $zsh_eval_context[-1] == loadautofunc ]]; then # saved as _memorybot in a folder of $fpath
    _memorybot_completion "$@"
else
    (( $+functions[compdef] )) || { autoload -Uz compinit && compinit }
    compdef _memorybot_completion memorybot
fi
