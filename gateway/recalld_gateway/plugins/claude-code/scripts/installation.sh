# Where recalld is. `recalld install` writes this file anew, with the paths of that installation.
set -- recalld "$@"
recalld_home=${RECALLD_HOME:-${XDG_DATA_HOME:-$HOME/.local/share}/recalld}
[ -n "$RECALLD_HOME" ] || for usual in "$HOME/Library/Application Support/recalld" /var/lib/recalld; do
    if [ -O "$usual" ]; then recalld_home=$usual; fi
done
