# Bash reads this before every script that compare_recipes.py runs. It puts stand-ins in the place of Kaldi.

# No input is there, so error exits are passed over, as if every guard were satisfied.
set() { case $1 in --) builtin set "$@" ;; esac; }
exit() {
  if [[ ${1:-1} == 0 ]]; then builtin exit "$@"; fi
}
command_not_found_handle() { return 0; }
hostname() { echo scratch; }
tree-info() { echo "num-pdfs 100"; }
python() {
  if [[ $1 == *.py ]]; then stand_in "$@"; return; fi
  local program=${2:-$(cat)}
  if [[ $program == print* ]]; then awk "BEGIN { print (${program#print}) }"; fi
}
python3() { python "$@"; }

# What every script in steps/ and utils/ does: it records its arguments, and leaves what later lines read.
stand_in() {
  local name=${1##*/} last=${*: -1} jobs=4 before= word IFS=$'\x1f'
  printf '%s\0' "$*" >>"$RECORD"
  case $name in
    train.py) kill -TERM 0 ;;
    align*.sh | decode*.sh | copy_lat_dir.sh | copy_ali_dir.sh)
      [[ $name == copy_* ]] && jobs=100
      for word; do [[ $before == --nj ]] && jobs=$word; before=$word; done
      mkdir -p "$last" && echo "$jobs" >"$last/num_jobs" ;;
  esac
  return 0
}
