#!/bin/sh
# Answer the hook event on stdin: by curl if the local server is up, since starting Python costs several times
# as much, and otherwise by `recalld hook`. That also writes curl.conf. With the argument
# `direct` it is always used, as a session's start needs.
# The status is never 2, which would block the agent.
way=$1
set -- hook
. "${0%/*}/installation.sh"
kept=$recalld_home/hooks

if [ "$way" = direct ] || [ -e "$recalld_home/login.json" ] || [ ! -r "$kept/curl.conf" ] ||
    [ ! -O "$kept/gateway.sock" ] || ! command -v curl >/dev/null; then
    "$@" || exit 1
    exit 0
fi

hook_event=$(cat)
printf '%s\000%s\000%s\000%s\000%s' "$CLAUDE_PROJECT_DIR" "$HOME" "$RECALLD_PROFILE" "$CLAUDE_PID" "$hook_event" |
    curl -q --config "$kept/curl.conf" --max-time "${RECALLD_HOOK_TIMEOUT:-1.3}"
case $? in
    0) exit 0 ;;
    # Too slow, or refused: there is no time for another try.
    22 | 28) set -- "$@" --offline ;;
esac
printf '%s' "$hook_event" | "$@" || exit 1
