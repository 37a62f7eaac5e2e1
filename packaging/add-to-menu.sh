#!/bin/sh
# Adds the app in this folder to your applications menu. Run it again if the folder moves.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
data=${XDG_DATA_HOME:-$HOME/.local/share}
case $here in *[\"\`\$\\%]*)
  echo "Move this folder to a place whose name has none of these: \" \` \$ \\ %" >&2
  exit 1
esac
mkdir -p "$data/applications" "$data/icons/hicolor/scalable/apps"
cp "$here/semfp.svg" "$data/icons/hicolor/scalable/apps/"
{
  grep -v '^Exec=' "$here/semfp.desktop"
  printf 'Exec="%s/semfp-gui" %%F\n' "$here"
} > "$data/applications/semfp.desktop"
echo "semfp is in your applications menu."
