#compdef cordon

local -a flags=(
        # @SETTINGS@
)

_cordon_command() {
        [[ $words[1] == -- ]] && (( CURRENT > 1 )) && shift words && (( CURRENT-- ))
        _normal
}

_arguments -S -A '-*' $flags '*::command:_cordon_command'
