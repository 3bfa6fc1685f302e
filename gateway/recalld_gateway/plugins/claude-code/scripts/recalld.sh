#!/bin/sh
# Run the recalld command.
. "${0%/*}/installation.sh"
exec "$@"
