# Tab completion of memorybot in fish.
function _memorybot_completion
    set -l line (commandline -cp)
    set -l word (commandline -ct)
    set -l option (string match -r -- '^--[^=]+=' $word)
    for item in (env _MEMORYBOT_COMPLETE=fish_complete COMP_WORDS="$line" COMP_CWORD="$word" memorybot)
        set -l parts (string split -m 1 , -- $item)
        switch $parts[1]
            case dir
                __fish_complete_directories $parts[2]
            case file
                __fish_complete_path $parts[2]
            case plain
                printf '%s\n' $parts[2]
        end
    end | string replace -r -- '^' "$option"
end

complete --no-files --command memorybot --arguments '(_memorybot_completion)'
