# What ./dev and the scripts of checks print between their steps, and at their end.

left_out=()

step() { printf '\n== %s (%d s)\n' "$*" "$SECONDS"; }

die() {
  echo "${0##*/}: $*" >&2
  exit 1
}

# leave_out "WHAT: WHY" notes a check that does not run, for finish to list.
leave_out() { left_out+=("$*"); }

finish() {
  step "all that ran has passed"
  ((${#left_out[@]})) || return 0
  echo "Left out:"
  printf '  %s\n' "${left_out[@]}"
}
