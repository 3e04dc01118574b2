#!/usr/bin/env bash
# Checks that Keel renders real chat templates exactly as transformers does. It takes the templates
# that TRL ships, or those in the files that are named. It then checks that transformers tokenises a
# conversation for an exported model as Keel did. It runs from the checkout's root, in the
# `templates` environment.
#
#   run.sh BUILD [TEMPLATE_FILE...]
set -euo pipefail

tests=$1/bin/keel_host_tests
shift
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

if (($# == 0)); then
  # Only TRL's files are needed. Its requirements would bring PyTorch.
  python -m pip install --quiet --no-deps --no-compile --root-user-action ignore --target "$work" \
    "$(grep '^trl==' tools/env/peer.pip.txt)"
  set -- "$work"/trl/chat_templates/*.jinja
fi

# Some templates print the date. In this time zone it is about noon, so both sides see the same day.
TZ=NOON$(($(date -u +%-H) - 12))
export TZ KEEL_TEMPLATE_CASES=$work/cases.json
python tests/templates/render.py "$KEEL_TEMPLATE_CASES" "$@"
"$tests" --gtest_filter='RealTemplatesTest.*' | tee "$work/log.txt"
grep -q 'PASSED  ] 1 test' "$work/log.txt" # GoogleTest also succeeds if it ran nothing.
python tests/templates/export_test.py "$(dirname "$tests")/keel"
