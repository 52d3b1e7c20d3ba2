#!/usr/bin/env bash
# makes_no_call.sh COMPILER OPTION... fails unless the constructors compile cleanly and leave no call behind.
set -euo pipefail
here=$(dirname "${BASH_SOURCE[0]}")
assembly=$("$@" -O2 -Werror -Wall -Wextra -Wpedantic -Wconversion -I"$here/../../include" -S -o - "$here/every_attr.c")
[[ $assembly == *write_every_attr* ]]
! grep -E 'strlen|mem(cpy|set)|canon_(text|(attr|value)_[a-z])' <<<"$assembly"
