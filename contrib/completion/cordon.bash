# Completion for cordon(1), with bash-completion.

# _cordon_value SOURCE [WORD]...
_cordon_value() {
        case $1 in
        files) _filedir ;;
        directories) _filedir -d ;;
        variables) mapfile -t COMPREPLY < <(compgen -e -- "$cur") ;;
        hosts) mapfile -t COMPREPLY < <(compgen -A hostname -- "$cur") ;;
        esac
        mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(IFS=' ' && compgen -W "${*:2}" -- "$cur")
}

# Hands the line over from its Nth word on. Bash's own count is higher, as it also splits at = and :.
_cordon_command() {
        local before joined='' offset=0
        printf -v before %s "${words[@]:0:$1}"
        while ((${#joined} < ${#before} && offset < COMP_CWORD)); do
                joined+=${COMP_WORDS[offset++]}
        done
        _command_offset "$offset"
}

_cordon() {
        # shellcheck disable=SC2034 # _init_completion sets prev
        local cur prev words cword i flag='' value IFS=$' \t\n'
        local -A flags=(
                # @SETTINGS@
        )
        _init_completion -n =: || return

        for ((i = 1; i < cword; i++)); do
                [[ ${words[i]} == -?* ]] || break
                if [[ ${words[i]} == -- ]]; then
                        _cordon_command $((i + 1))
                        return
                fi
                if [[ ${flags[${words[i]}]-} ]] && ((++i == cword)); then
                        flag=${words[i - 1]}
                fi
        done
        if ((i == cword)) && [[ $cur == --*=* ]]; then
                flag=${cur%%=*} cur=${cur#*=}
        fi

        if [[ $flag ]]; then
                read -ra value <<<"${flags[$flag]:-nothing yes no}"
                _cordon_value "${value[@]}"
        elif ((i == cword)) && [[ $cur == -* ]]; then
                mapfile -t COMPREPLY < <(compgen -W "${!flags[*]}" -- "$cur")
        else
                _cordon_command "$i"
        fi
}

complete -F _cordon cordon
