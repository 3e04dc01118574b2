#!/usr/bin/env bash
# Uses Keel as a team outside the tree would: installs it, runs the quickstart from there, and builds
# `keel new-loss`'s projects and the manual's examples against it. It runs from the checkout's root.
#
#   run.sh BUILD
set -euo pipefail

checkout=$PWD
build=$(realpath "$1")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

step() { printf '\n== %s\n' "$*"; }
fail() { echo "$*" >&2; exit 1; }
# The first block of a language in a page of the manual.
block() { awk -v open='```'"$1" '$0 == open && !seen++ { on = 1; next } /^```/ { on = 0 } on' "$checkout/docs/$2"; }
build_here() {
  cmake -S . -B build -G Ninja --log-level=WARNING -DCMAKE_CXX_FLAGS="-Wall -Werror" "$@"
  cmake --build build --parallel 2
}
# The loader reads an empty or relative RPATH entry from the working folder. An entry for a folder
# that does not exist is a guess, which nothing that was linked needs.
check_rpaths() {
  local readelf file rpath entry
  readelf=$(sed -n 's/^CMAKE_READELF:FILEPATH=//p' "$build/CMakeCache.txt")
  for file in "$@"; do
    rpath=$(LC_ALL=C "$readelf" -d "$file" | sed -En 's/.*\((RPATH|RUNPATH)\).*\[(.*)\]$/\2/p')
    while IFS= read -r entry; do
      entry=${entry/#\$ORIGIN/$(dirname "$(realpath "$file")")}
      [[ $entry == /* && -d $entry ]] || fail "$file searches '$entry'. Its RPATH is $rpath"
    done < <(tr : '\n' <<<"$rpath")
  done
}

step "Install"
cmake --install "$build" --prefix "$work/prefix" >/dev/null
export PATH=$work/prefix/bin:$PATH XDG_CACHE_HOME=$work/cache
cd "$work"
! ldd prefix/bin/keel | grep -F "$build" || fail "The installed command uses the build folder."
check_rpaths {"$build",prefix}/{bin/keel,lib/libkeel.so}

step "The quickstart, with the installed command"
cp -r "$checkout/configs" .
"$build/bin/keel_quickstart_data" data/quickstart
keel train configs/quickstart_sft.toml log.every=100
keel train configs/quickstart_dpo.toml log.every=30

for scope in token sequence batch; do
  step "keel new-loss --scope $scope"
  start=$SECONDS
  keel new-loss "my_$scope" --scope "$scope"
  (cd "my_$scope" && build_here && keel verify "my_$scope.toml")
  echo "From keel new-loss to a passed keel verify: $((SECONDS - start)) s"
  check_rpaths "my_$scope/build/"{"libmy_$scope.so","my_${scope}_test"}
  ctest --test-dir "my_$scope/build" --output-on-failure --no-tests=error
done

step "The tutorial's loss, found through CMAKE_PREFIX_PATH"
keel new-loss r_dpo --scope sequence >/dev/null
cd r_dpo
block cpp new_loss.md >r_dpo.cc
(($(wc -l <r_dpo.cc) <= 25)) || fail "The tutorial's loss is over 25 lines."
rm local.cmake
build_here -DCMAKE_PREFIX_PATH="$work/prefix" -DCMAKE_CXX_COMPILER="$KEEL_ENV/bin/g++"
keel verify r_dpo.toml
ctest --test-dir build --output-on-failure --no-tests=error

step "The manual's trainer, model and reward, and every installed header"
block cpp new_trainer.md >trainer.cc
block cpp new_model.md >model.cc
block cpp rewards.md >>trainer.cc
find "$work/prefix/include/keel" -maxdepth 1 -name '*.h' -printf '#include <keel/%P>\n' >>trainer.cc
sed -i 's/MODULE r_dpo.cc/& trainer.cc model.cc/' CMakeLists.txt
build_here
block toml new_model.md >model.toml
keel verify model.toml plugins=build/libr_dpo.so data.train=rows.jsonl
echo '{"prompt_ids": [3, 4, 5]}' >prompts.jsonl
keel verify model.toml plugins=build/libr_dpo.so data.train=prompts.jsonl loss.name=grpo \
  'reward.name=[random,length_penalty]' sample.max_tokens=4 --layout tp=2,pp=2
keel verify r_dpo.toml loss.name=cross_entropy trainer.name=shortest_first trainer.global_batch=2 --layout dp=2,pp=2

# Building it all would compile Keel again, so this stops at the plugin's own code.
step "FetchContent from a git URL"
git clone --quiet "file://$checkout" "$work/keel.git" --bare --depth 1
cd "$work/my_token"
{
  sed '/^find_package/,$d' CMakeLists.txt
  block cmake plugins.md | sed -E "s|GIT_REPOSITORY [^ )]+|GIT_REPOSITORY file://$work/keel.git|; s|GIT_TAG [^ )]+|GIT_TAG $(git -C "$checkout" rev-parse HEAD)|"
  sed '1,/^find_package/d' CMakeLists.txt
} >fetching.txt
mv fetching.txt CMakeLists.txt
cmake -S . -B fetched -G Ninja --log-level=WARNING -DCMAKE_PREFIX_PATH="$KEEL_ENV"
cmake --build fetched --target CMakeFiles/my_token_plugin.dir/my_token.cc.o
