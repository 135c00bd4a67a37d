# Tab completion of memorybot in bash.
_memorybot_completion() {
    local line=${COMP_LINE:0:COMP_POINT} rest word count=0 kind value
    # Bash also splits words at = and :, and replaces only what follows those or an open quote.
    rest=" $line"
    for word in "${COMP_WORDS[@]:0:COMP_CWORD+1}"; do
        [[ $rest == [[:space:]]* ]] && count=$((count + 1))
        rest=${rest#*"$word"}
    done
    local kept=${line%"$2"}
    COMPREPLY=()
    while IFS=, read -r kind value; do
        case $kind in
            dir) compopt -o dirnames ;;
            file) compopt -o default ;;
            plain)
                case $kept in
                    *\') value=${value//\'/\'\\\'\'} ;;
                    *\") [[ $value == *[\"\$\`\\!]* ]] && continue ;; # not safe within double quotes
                    *) printf -v value %q "${value#"${kept##*[ =]}"}" ;;
                esac
                COMPREPLY+=("$value")
                ;;
        esac
    done < <(env _MEMORYBOT_COMPLETE=bash_complete COMP_WORDS="$line" COMP_CWORD=$((count - 1)) "${1/#\~/$HOME}")
}

complete -F _memorybot_completion memorybot
