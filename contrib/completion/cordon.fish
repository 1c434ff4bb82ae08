# Completion for cordon(1).

set -g __cordon_flags_with_values

# Prints the finished words of the command that cordon is to run. Fails while the flags may yet go on.
function __cordon_command
    set -l words (commandline -opc)
    set -e words[1]
    while set -q words[1]
        if test "$words[1]" = --
            set -e words[1]
        else if string match -qr -- '^-.' $words[1]
            contains -- $words[1] $__cordon_flags_with_values; and set -e words[1]
            set -e words[1]
            continue
        end
        string escape -- $words
        return 0
    end
    return 1
end

function __cordon_complete_command
    set -l word (commandline -ct)
    set -l words (__cordon_command); or not string match -q -- '-*' $word; or return
    complete -C "$words $word"
end

function __cordon_flag -a flag
    contains -- -a $argv[2..]; and set -a __cordon_flags_with_values $flag
    set -l form -s
    string match -q -- '--*' $flag; and set form -l
    complete -c cordon -n 'not __cordon_command >/dev/null' $form (string trim -l -c - -- $flag) $argv[2..]
end

complete -c cordon -f -a '(__cordon_complete_command)'
# @SETTINGS@
functions -e __cordon_flag
